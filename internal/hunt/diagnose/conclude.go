package diagnose

import (
	"context"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Conclude confirms the best explanation on fresh runs, and sets the Finding. If
// it fails, an earlier finding stands.
func (c *Case) Conclude(ctx context.Context) error {
	x := &experiment{Case: c, ctx: ctx}
	evidence, lines, isFinding := x.conclude()
	if x.err != nil {
		return x.err
	}
	c.IsConcluded = true
	if isFinding {
		c.Finding = c.finding(evidence, lines)
	}
	c.HasCleared = !isFinding && !c.wasCutShort
	return nil
}

func (x *experiment) conclude() (_ Evidence, _ logLines, isFinding bool) {
	if x.hang.isUnwanted {
		return Evidence{}, logLines{}, false
	}
	// A narrow hold that fails only at times tells more than a remote one.
	if x.hasOnlyWideHolds() {
		x.weighWeakPlans()
	}
	if evidence, lines, isConfirmed := x.confirmBest(); isConfirmed {
		return evidence, lines, true
	}
	x.weighWeakPlans()
	if evidence, lines, isConfirmed := x.confirmBest(); isConfirmed {
		return evidence, lines, true
	}
	if len(x.weakPlans) == 0 || x.err != nil {
		return Evidence{}, logLines{}, false
	}
	return x.concludeFromWeakPlans()
}

// confirmBest goes down the explanations until fresh runs bear one out.
func (x *experiment) confirmBest() (_ Evidence, _ logLines, isConfirmed bool) {
	for len(x.explanations) > 0 && x.err == nil {
		if evidence, lines, isConfirmed := x.confirmExplanation(x.explanations[0]); isConfirmed {
			return evidence, lines, true
		}
		if x.err == nil {
			x.addWeakPlan(x.explanations[0].plan, trial.Count{})
			x.explanations = x.explanations[1:]
		}
	}
	return Evidence{}, logLines{}, false
}

func (x *experiment) confirmExplanation(e explanation) (_ Evidence, _ logLines, isConfirmed bool) {
	evidence := Evidence{Plan: e.plan, Control: x.controlFor(e), Margin: e.margin, SetUp: e.setUp, Chance: inject.NoPoint}
	evidence.AtFixedRepeat = e.rank == atFixedRepeat
	if e.plan.Holds != nil && e.plan.BeforeSecond == 0 {
		evidence.Plan, evidence.Held = x.orderingFor(e)
	}
	lines := x.confirm(&evidence, e.plan, e.rate)
	switch {
	case x.failure.Kind == trial.Race:
		isConfirmed = true
	case e.rank == byItself && e.setUp == nil:
		isConfirmed = evidence.With.Passes() == 0
	default:
		isConfirmed = evidence.With.Exceeds(evidence.Without)
	}
	if isConfirmed {
		evidence.Undisturbed = x.traceUndisturbed(e.plan)
	}
	return evidence, lines, isConfirmed
}

// controlFor returns the plan without its outermost disturbance. All else stays,
// so that what we change for every run cannot take the blame.
func (x *experiment) controlFor(e explanation) trial.Plan {
	return e.plan.With(func(p *trial.Plan) {
		switch {
		case e.setUp != nil:
			p.Tests, p.Instrumented = append(slices.Clip(e.setUp), x.failure.Test), x.buildPoints()
		case x.failure.Kind == trial.Race:
			p.Race = false
		case !p.IsUndisturbed():
			p.Setting, p.Holds = trial.Setting{}, nil
		case len(p.Tests) > 1:
			p.Tests = []string{x.failure.Test}
		default:
			p.Repeats = 0
		}
	})
}

// confirm runs the plan and its control in turn. The number of runs is fixed
// beforehand, since a rate found by searching is biased upward. The plan takes about
// as long as the one called like.
func (x *experiment) confirm(e *Evidence, like trial.Plan, expectedRate float64) (lines logLines) {
	least, most := 10, 20
	if x.costOf(like) > time.Second || x.isHurried(like) {
		least = 5
	}
	if expectedRate < 0.5 {
		most = min(int(12/max(expectedRate, 0.001)), 500)
	}
	pair := []trial.Plan{e.Plan, e.Control}
	if e.Plan.Key() == e.Control.Key() {
		pair = pair[:1]
	}
	plans := slices.Repeat(pair, x.affordable(like, 2*time.Second, least, most))
	for group := range slices.Chunk(plans, x.width(like)) {
		for i, r := range x.tryAll(group) {
			if group[i].Key() == e.Plan.Key() {
				e.With.Add(r.failed)
			} else {
				e.Without.Add(r.failed)
			}
			lines.add(r, x.failure.Test)
		}
	}
	return lines
}

// orderingFor traces a failing run, and turns the stall into a hold that ends when
// another goroutine has got ahead. That fails on a machine of any speed.
func (x *experiment) orderingFor(e explanation) (trial.Plan, trial.Outcome) {
	// A stall just over the margin leaves out what the failure does not need.
	brief := e.plan.StalledInAll(min(max(e.width()*3/2, 2*time.Millisecond), e.plan.TimeHeld()))
	var held result
	for _, plan := range []trial.Plan{brief, brief, e.plan, e.plan} {
		plan.Trace = true
		r := x.try(plan)
		// On a busy machine the test can fail before the hold has begun.
		began, others := duringHold(r.Trace)
		if r.failed && began.Kind == inject.HoldBegan {
			held = r
		}
		if held.failed && (len(others) > 0 || x.isHurried(plan)) {
			break
		}
	}
	hold := e.plan.Holds[0]
	if !held.failed || len(e.plan.Holds) > 1 || hold.First < hold.Last || e.rate < reliable {
		return e.plan, held.Outcome
	}
	const tries = 3
	candidates := overtakings(held.Outcome, x.Pool.Points(), x.Failure())
	for _, until := range candidates[:min(len(candidates), tries)] {
		ordered := e.plan.With(func(p *trial.Plan) {
			p.Holds[0].Until, p.Holds[0].For = until, trial.TwoFigures(min(max(x.MaxStall, 3*e.margin), trial.LongestStall))
		})
		if x.isHurried(e.plan) {
			break
		}
		// Only a point that really ends the hold explains anything.
		isInVain := func(r result) bool { return !r.failed || !r.Released && r.Wall >= ordered.LongestHold() }
		if !slices.ContainsFunc(x.tryAll(slices.Repeat([]trial.Plan{ordered}, 4)), isInVain) {
			return ordered, held.Outcome
		}
	}
	return e.plan, held.Outcome
}

// traceUndisturbed returns a traced run of the test alone, a passing one if it can.
func (x *experiment) traceUndisturbed(plan trial.Plan) (traced trial.Outcome) {
	plan = x.undisturbed(plan)
	plan.Instrumented, plan.Trace = true, true
	const tries = 3
	for try := 0; try < tries && x.timeLeft() > 2*x.costOf(plan) && x.buildPoints(); try++ {
		traced = x.try(plan).Outcome
		neverPasses := x.natural.Runs > 0 && x.natural.Passes() == 0
		if traced.OK() || neverPasses {
			break
		}
	}
	return traced
}
