package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// findOrdering traces a failing run, and turns each stall into a hold that ends when
// another goroutine has got ahead. That fails on a machine of any speed.
func (x *experiment) findOrdering(e explanation, evidence *Evidence) {
	evidence.Failing = x.traceHeld(e)
	holdsSeveralHits := e.plan.HitsHeld() > len(e.plan.Holds)
	if evidence.Failing.Trace.Events == nil || holdsSeveralHits || len(e.plan.Holds) > 2 {
		return
	}
	limit := trial.TwoFigures(min(max(x.MaxStall, 3*e.margin), trial.LongestStall))
	for i, hold := range e.plan.Holds {
		overtaking := x.overtakings(e.plan, evidence.Failing.Trace, hold)
		if hold.Until != inject.NoPoint || len(overtaking) == 0 || e.rate < reliable {
			continue
		}
		waitingFor := func(event inject.Event) trial.Plan {
			return withLimit(evidence.Plan.With(func(p *trial.Plan) { p.Holds[i].Until = event.Point }), limit)
		}
		decisive := x.decisiveAmong(overtaking, func(event inject.Event) trial.Plan {
			return waitingFor(event).With(func(p *trial.Plan) { p.Holds[i].StopsOvertaker = true })
		})
		last := len(overtaking) - 1
		// An earlier visit to a point can come late on a busy machine, and end the hold too soon.
		firstVisit := decisive + max(0, slices.IndexFunc(overtaking[decisive:], func(e inject.Event) bool {
			return !wasVisitedBefore(evidence.Failing.Trace, hold, e.Point)
		}))
		for _, candidate := range slices.Compact([]int{firstVisit, decisive, min(decisive+1, last), last}) {
			if ordered := waitingFor(overtaking[candidate]); x.failsOnRelease(ordered) {
				evidence.Plan, evidence.Overtakings = ordered, append(evidence.Overtakings, overtaking[decisive])
				break
			}
		}
	}
	if steadied := withLimit(x.steadied(evidence.Plan), limit); steadied.Key() != evidence.Plan.Key() && x.failsOnRelease(steadied) {
		evidence.Plan = steadied
	}
}

// withLimit sets how long the holds that wait for a point may last.
func withLimit(plan trial.Plan, limit time.Duration) trial.Plan {
	return plan.With(func(p *trial.Plan) {
		for i := range p.Holds {
			if p.Holds[i].Until != inject.NoPoint {
				p.Holds[i].For = limit
			}
		}
	})
}

// traceHeld returns a failing run under the holds, or none.
func (x *experiment) traceHeld(e explanation) (held trial.Outcome) {
	// A stall just over the margin leaves out what the failure does not need.
	brief := e.plan.HeldInAll(min(max(e.width()*3/2, 2*time.Millisecond), e.plan.TimeHeld()))
	for _, plan := range []trial.Plan{brief, brief, e.plan, e.plan} {
		r := x.try(plan.Traced())
		// On a busy machine the test can fail before the hold has begun.
		span, isHeld := spanOf(r.Trace, plan.Holds[0])
		if r.failed && isHeld {
			held = r.Outcome
		}
		if held.Trace.Events != nil && (span.showsOvertaking() || x.isHurried(plan)) {
			break
		}
	}
	return held
}

// overtakings returns the first time that other goroutines reached each point during
// a hold, up to the report of the failure.
func (x *experiment) overtakings(plan trial.Plan, trace inject.Trace, hold inject.Hold) (events []inject.Event) {
	span, _ := spanOf(trace, hold)
	span.others = slices.DeleteFunc(span.others, func(e inject.Event) bool {
		return e.Goroutine == mainGoroutine && inject.IsSite(e.Point) || strings.HasPrefix(x.Pool.Points().At(e.Point).Library, "testing/")
	})
	if hold.Test == x.failure.Test && len(plan.Tests) > 1 { // it needs another test, so that is who overtakes
		span.others = slices.DeleteFunc(span.others, func(e inject.Event) bool { return e.Test == span.began.Test })
	}
	points, failure := x.Pool.Points(), x.Failure()
	// The user's own lines tell more, unless the race is inside a library.
	skipsSites := !inject.IsSite(hold.Point) && slices.ContainsFunc(span.others, func(e inject.Event) bool { return !inject.IsSite(e.Point) })
	seen := map[int]bool{hold.Point: true}
	for _, e := range span.others {
		point := points.At(e.Point)
		isAssertion := point.Path == failure.At.Path && point.Line == failure.At.Number
		if isAssertion && point.Traits&inject.Fails != 0 {
			break
		}
		if !seen[e.Point] && (!skipsSites || !inject.IsSite(e.Point)) {
			events, seen[e.Point] = append(events, e), true
		}
		if isAssertion {
			break
		}
	}
	return events
}

// decisiveAmong returns the overtaking that the failure cannot do without. The plans
// from stoppedAt let the held goroutine go on just before an overtaking.
func (x *experiment) decisiveAmong(overtaking []inject.Event, stoppedAt func(inject.Event) trial.Plan) int {
	tooLate := least(1, len(overtaking), func(i int) bool {
		plan := stoppedAt(overtaking[i])
		return !x.isHurried(plan) && x.try(plan).failed && x.try(plan).failed
	})
	for i := tooLate - 1; tooLate < len(overtaking) && i >= 0; i-- {
		if overtaking[i].Goroutine == overtaking[tooLate].Goroutine {
			return i
		}
	}
	return tooLate - 1
}

// failsOnRelease reports whether a plan fails, and its holds end at their points. Only
// such a point explains anything.
func (x *experiment) failsOnRelease(plan trial.Plan) bool {
	const quick = 200 * time.Millisecond
	if x.Pool.CostOf(x.undisturbed(plan).OnRealClock()).Wall < quick && !x.hang.isSlow() {
		plan = plan.OnRealClock()
	}
	isInVain := func(r result) bool { return !r.failed || !r.Released }
	return !x.isHurried(plan) && !slices.ContainsFunc(x.tryAll(slices.Repeat([]trial.Plan{plan}, 4)), isInVain)
}

// steadied gives the goroutine of the first hold a wide window to go on in. On a busy
// machine it would often come too late.
func (x *experiment) steadied(plan trial.Plan) trial.Plan {
	first, wide := plan.Holds[0], x.RemoteFrom/2
	isLeftover := plan.HoldsInCompany() && first.Test != x.failure.Test
	return plan.With(func(p *trial.Plan) {
		switch {
		case first.Until == inject.NoPoint:
		case len(p.Holds) == 2 && p.Holds[1].Point == first.Until:
			p.Holds[1].For = max(p.Holds[1].For, wide)
		case len(p.Holds) == 1 && isLeftover:
			window := inject.Stall(first.Until, 1, 1, wide)
			window.Test = x.failure.Test
			p.Holds = append(p.Holds, window)
		}
	})
}
