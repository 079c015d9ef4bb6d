package diagnose

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/stats"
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
	} else {
		c.HasCleared = true
	}
	return nil
}

func (x *experiment) conclude() (_ Evidence, _ logLines, isFinding bool) {
	switch {
	case x.hang.isUnwanted:
		return Evidence{}, logLines{}, false
	case x.failure.Kind == trial.Hang && !x.hang.isReal && x.hang.waited > 0:
		x.note("%s once had not ended after %v, and did not do so again when it was given more time.", x.failure.Name(), trial.TwoFigures(x.hang.waited))
	}
	for _, hasWeighed := range []bool{false, true} {
		// A narrow hold that fails only at times tells more than a remote one.
		if hasWeighed || x.hasOnlyWideHolds() {
			x.weighLeads()
		}
		for len(x.explanations) > 0 && x.err == nil {
			if evidence, lines, isConfirmed := x.confirmExplanation(x.explanations[0]); isConfirmed {
				return evidence, lines, true
			}
			if x.err == nil {
				x.addLead(x.explanations[0].plan, trial.Count{})
				x.explanations = x.explanations[1:]
			}
		}
	}
	if len(x.leads) == 0 || x.err != nil {
		return Evidence{}, logLines{}, false
	}
	return x.concludeFromLeads()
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
			p.Tests, p.Instrumented = append(slices.Clip(e.setUp), x.failure.Test), x.hasPoints()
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
	for try := 0; try < tries && x.timeLeft() > 2*x.costOf(plan) && x.hasPoints(); try++ {
		if traced = x.try(plan).Outcome; traced.OK() || x.natural.Runs > 0 && x.natural.Passes() == 0 {
			break
		}
	}
	return traced
}

// weighLeads looks for a condition that makes the failure likelier, though not certain.
func (x *experiment) weighLeads() {
	if len(x.leads) == 0 {
		return
	}
	const enoughFailures, leadsToWeigh = 10, 3
	isEnough := func(c trial.Count) bool { return c.Failures >= enoughFailures }
	alone := trial.Alone(x.failure.Test)
	x.sample(alone, x.affordable(alone, time.Second, 5, 300), isEnough)

	x.sortLeads()
	weighed := 0
	for _, l := range slices.Clone(x.leads) {
		isExplained := len(x.explanations) > 0 && !x.hasOnlyWideHolds()
		if l.plan.IsAlone() || weighed == leadsToWeigh || isExplained || x.isHurried(l.plan) {
			continue
		}
		weighed++
		count, _ := x.sample(l.plan, x.affordable(l.plan, 500*time.Millisecond, 6, 100), isEnough)
		x.addLead(l.plan, count)
		if count.Failures > 1 && count.Exceeds(x.natural) {
			x.explain(l.plan, min(count.Rate(), reliable))
		}
	}
}

func (c *Case) hasOnlyWideHolds() bool {
	return len(c.explanations) > 0 && c.explanations[0].rank == wideHold
}

// sortLeads puts those first that have most surely failed.
func (c *Case) sortLeads() {
	surety := func(l lead) float64 { return stats.Wilson(l.count.Failures+1, l.count.Runs+2).Low }
	slices.SortStableFunc(c.leads, func(a, b lead) int { return cmp.Compare(surety(b), surety(a)) })
}

// concludeFromLeads makes the best of a failure that nothing brings on demand.
func (x *experiment) concludeFromLeads() (_ Evidence, _ logLines, isFinding bool) {
	x.sortLeads()
	plan, alone := x.leads[0].plan, trial.Alone(x.failure.Test)
	if x.natural.Failures > 0 {
		plan = alone
	}
	if (!x.isScreened || !x.seenAlone) && x.screen(plan) {
		return Evidence{}, logLines{}, false
	}
	if x.comesOnlyInCompany(plan) {
		x.blame(pool.NeedsHome, plan)
		return Evidence{}, logLines{}, false
	}

	if likely, isLonger := x.justUnderRemote(plan); isLonger {
		if count, _ := x.sample(likely, x.affordable(likely, 3*time.Second, 10, 30), hasFailed); count.Failures > 0 {
			plan = likely
		}
	}
	evidence := Evidence{Plan: plan, Control: plan, Chance: inject.NoPoint}
	if plan.IsAlone() && x.natural.Failures > 0 {
		evidence.Plan = x.withEnoughRepeats(plan)
	}
	lines := x.confirm(&evidence, evidence.Plan, 0.4)
	if evidence.Plan.Key() != alone.Key() {
		evidence.Control, evidence.Without = alone, x.natural
	}
	evidence.Undisturbed = x.traceUndisturbed(plan)
	if plan.IsUndisturbed() && len(plan.Tests) == 1 && evidence.With.Failures > 0 {
		evidence.Chance = x.sourceOfChance(evidence)
	}
	return evidence, lines, true
}

// withEnoughRepeats makes a failure of chance all but certain, if the test can be repeated.
func (x *experiment) withEnoughRepeats(plan trial.Plan) trial.Plan {
	const most = 1000
	if r := x.try(plan.With(func(p *trial.Plan) { p.Repeats = 2 })); r.OK() || r.failed {
		needed := stats.CleanRunsFor(stats.Wilson(x.natural.Failures, x.natural.Runs).Low)
		plan.Repeats = min(needed, most, int(time.Second/max(x.Pool.Usual(plan.Tests[0]), time.Millisecond)))
	}
	return plan
}
