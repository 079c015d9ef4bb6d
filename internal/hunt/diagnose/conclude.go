package diagnose

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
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
	x.seekSeed()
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
	evidence := Evidence{
		Plan: e.plan, Margin: e.margin, SetUp: e.setUp, HoldsNeeded: len(e.plan.Holds), Outcomes: e.outcomes,
		AtFixedRepeat: e.rank == atFixedRepeat, HasSeveralChanges: e.isRough && changesIn(e.plan) > 1,
	}
	if e.plan.Holds != nil {
		x.findOrdering(e, &evidence)
		evidence.NeedsTime = x.needsTime(e.plan, e.rate)
	}
	evidence.Control = x.controlFor(e, evidence.Plan)
	lines := x.confirm(&evidence, e.plan, e.rate)
	// What an order leaves behind is no matter of chance, so another run may have got in the way.
	isBlurred := evidence.With.Passes()+evidence.Without.Failures > 0
	if isBlurred && e.plan.IsUndisturbed() && e.rank != byItself && x.costOf(e.plan.OnRealClock()) < 50*time.Millisecond {
		evidence.With, evidence.Without = trial.Count{}, trial.Count{}
		x.exclusively(func() { lines = x.confirm(&evidence, e.plan, e.rate) })
	}
	switch {
	case x.failure.Kind == trial.Race:
		isConfirmed = true
	case e.rank == byItself && e.setUp == nil:
		isConfirmed = evidence.With.Passes() == 0
	default:
		isConfirmed = evidence.With.Exceeds(evidence.Without)
	}
	if !isConfirmed {
		x.keepsRealClock = x.keepsRealClock || e.plan.SkipIdle && evidence.With.Rate() < e.rate/2
		return evidence, lines, false
	}
	x.addTraces(&evidence)
	if !e.plan.IsSteered() && (len(e.plan.Tests) > 1 || evidence.AtFixedRepeat || e.setUp != nil) && x.failure.Kind != trial.Race {
		x.ifTimeAllows(func() {
			evidence.Undone, evidence.Used = x.findChanges(evidence)
			evidence.Leftover = x.findLeftover(evidence)
		})
	}
	return evidence, lines, true
}

// ifTimeAllows is for what adds to a finding, which the end of the time must not cost us.
func (x *experiment) ifTimeAllows(extra func()) {
	if x.err != nil {
		return
	}
	if extra(); errors.Is(x.err, context.DeadlineExceeded) {
		x.err = nil
	}
}

// controlFor returns the recipe's plan without its outermost disturbance. All else
// stays, so that what we change for every run cannot take the blame.
func (x *experiment) controlFor(e explanation, plan trial.Plan) trial.Plan {
	for _, choice := range plan.Choices {
		if contrary, exists := e.contraries[choice.Kind]; exists {
			return withValue(plan, choice.Kind, contrary)
		}
	}
	if plan.Clock.IsSet() {
		return atTime(plan, e.ordinaryTime)
	}
	return plan.With(func(p *trial.Plan) {
		switch {
		case e.setUp != nil:
			p.Tests, p.Instrumented = append(slices.Clip(e.setUp), x.failure.Test), x.buildPoints()
		case x.failure.Kind == trial.Race:
			p.Race = false
		case !p.IsUndisturbed():
			p.Setting, p.Holds, p.Choices = trial.Setting{}, nil, nil
		case len(p.Tests) > 1:
			p.Tests = []string{x.failure.Test}
		default:
			p.Repeats = 0
		}
	})
}

// confirm runs the plan and its control in turn, on the real clock. The number of runs is fixed
// beforehand, since a rate found by searching is biased upward. The plan takes about
// as long as the one called like.
func (x *experiment) confirm(e *Evidence, like trial.Plan, expectedRate float64) (lines logLines) {
	like, e.Plan, e.Control.SkipIdle = like.OnRealClock(), e.Plan.OnRealClock(), e.IsOnTime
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

// addTraces adds the runs that the story and the timelines are read from.
func (x *experiment) addTraces(e *Evidence) {
	passes := func(r result) bool { return r.OK() }
	alone := x.undisturbed(e.Plan)
	x.ifTimeAllows(func() {
		neverPasses := x.natural.Runs > 0 && x.natural.Passes() == 0
		e.Undisturbed, _ = x.traceUntil(alone, func(r result) bool { return r.OK() || neverPasses })
		e.Passing = e.Undisturbed
		if e.Plan.Race || e.Plan.Load.Kind != "" {
			return
		}
		if e.Control.IsSteered() || len(e.Control.Tests) > 1 {
			e.Passing, _ = x.traceUntil(e.Control, passes)
		}
		if e.Failing.Trace.Events == nil && !e.IsOnTime {
			if traced, hasFailed := x.traceUntil(e.Plan, func(r result) bool { return r.failed }); hasFailed {
				e.Failing = traced
			}
		}
	})
}

// traceUntil returns a traced run that is as wanted, or else the last of a few.
func (x *experiment) traceUntil(plan trial.Plan, isWanted func(result) bool) (traced trial.Outcome, isAsWanted bool) {
	const tries = 3
	plan = x.quick(plan).Traced()
	for try := 0; try < tries && !isAsWanted && x.timeLeft() > 2*x.costOf(plan) && x.buildPoints() && x.err == nil; try++ {
		r := x.try(plan)
		traced, isAsWanted = r.Outcome, isWanted(r)
	}
	return traced, isAsWanted
}
