package diagnose

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// A run seems to hang when it reaches a limit of our making. hangCheck is what is
// known of how it goes on without one.
type hangCheck struct {
	isReal     bool
	isDeadlock bool
	// ending is how the test fails by itself in the end, as at its own time-out.
	ending *trial.Failure
	// isUnwanted is set if that does not match what the user asked for.
	isUnwanted bool
	// unrepeated counts the seeming hangs that patient runs did not bring back.
	unrepeated int
	// waited is how long the longest run took.
	waited time.Duration
	// failsAfter is how long a failure other than a hang has taken, skipped time included.
	failsAfter time.Duration
}

// isSlow reports whether a failing run takes long on the real clock.
func (h hangCheck) isSlow() bool { return h.isReal || h.failsAfter > 200*time.Millisecond }

// isTooSlowToSee reports whether, on the real clock, a run that is still waiting at its
// limit must stand for the failure.
func (h hangCheck) isTooSlowToSee() bool { return h.failsAfter > LeastPatience }

// The time that a seeming hang gets. The least is longer than the time-outs that
// tests most often set themselves.
const (
	LeastPatience = 6 * time.Second
	UsualPatience = 20 * time.Second
)

// limited returns the plan with the quickest way to see the hang again.
func (h hangCheck) limited(p *pool.Pool, plan trial.Plan) trial.Plan {
	if plan.Limit != 0 {
		return plan
	}
	if !h.isReal {
		if h.isSlow() && !h.isTooSlowToSee() {
			plan.Limit = p.Adapted(plan).Limit + h.failsAfter*3/2
		}
		return plan
	}
	plan.NoDeadline = h.isDeadlock
	if cost := p.CostOf(plan.OnRealClock()); cost.IsKnown && !h.isDeadlock {
		const floor, factor = 200 * time.Millisecond, 5
		plan.Limit = min(floor+factor*(cost.Wall-plan.TimeHeld())+plan.TimeHeld(), p.Adapted(plan).Limit)
	}
	return plan
}

// confirmHang gives a seeming hang time, and reports whether it is a failure.
func (x *experiment) confirmHang(seen FailedRun, plan trial.Plan) bool {
	if seen.Deadlock && !x.hang.isReal {
		x.hang = hangCheck{isReal: true, isDeadlock: true}
	}
	usualLimit := x.Pool.Adapted(plan).Limit
	// A rare hang needs many tries, which cost little as long as they pass.
	tries := x.affordable(plan, time.Second<<min(x.hang.unrepeated, 2), 3, 1000)
	for try := 0; try < tries && !x.hang.isReal && x.err == nil; try++ {
		r := x.tryPatiently(plan, usualLimit)
		ending := slices.IndexFunc(r.Failures, func(f trial.Failure) bool { return f.Test == x.failure.Test })
		switch {
		case x.err != nil:
		case r.failed:
			x.failure, x.hang = r.failure, hangCheck{isReal: true, isDeadlock: r.failure.Deadlock, waited: r.Elapsed()}
		case r.Elapsed() < usualLimit/2:
			continue // it did not come again
		case ending >= 0:
			x.hang = hangCheck{isReal: true, ending: &r.Failures[ending], waited: r.Elapsed()}
		default:
			x.Pool.AddSlack(x.failure.Test)
			return false
		}
	}
	if !x.hang.isReal && x.err == nil {
		x.hang.unrepeated, x.hang.waited = x.hang.unrepeated+1, usualLimit
		x.Pool.AddSlack(x.failure.Test) // if the machine was to blame, this ends it
	}
	x.hang.isUnwanted = x.hang.isReal && x.Match != nil && !x.Match(x.Failure())
	return x.hang.isReal && !x.hang.isUnwanted
}

func (x *experiment) tryPatiently(plan trial.Plan, usualLimit time.Duration) result {
	patience := UsualPatience
	if x.Match != nil {
		patience = pool.NoLimit // the message that the user saw may come much later
	}
	plan.Limit = max(min(patience, x.timeLeft()*2/3), LeastPatience, min(2*usualLimit, pool.NoLimit))

	// What this shows is part of this case, and must not open another.
	observe := x.Observe
	x.Observe = nil
	defer func() { x.Observe = observe }()

	if x.isControlled() && !plan.Race && x.Pool.Adapted(x.quick(plan)).SkipIdle {
		return x.tryToTheEnd(x.quick(plan), usualLimit)
	}
	r := x.try(plan.With(func(p *trial.Plan) { p.NoDeadline = true }))
	if !r.failed && !r.OK() && r.Wall < usualLimit/2 {
		return x.try(plan) // the test may rely on having a deadline
	}
	return r
}

// tryToTheEnd skips idle time, which takes a hang to the test's own time-out or to that
// of go test at once. Without the latter, Go itself may be able to prove a deadlock.
func (x *experiment) tryToTheEnd(plan trial.Plan, usualLimit time.Duration) result {
	// A ticker leaves no time idle, but then far more passes by the test's clock than by ours.
	brief := plan.With(func(p *trial.Plan) { p.Limit = min(p.Limit, 2*usualLimit) })
	r := x.try(brief)
	if r.TimedOut && r.Elapsed() < min(plan.Limit, x.Pool.Timeout) {
		r = x.try(plan)
	}
	if r.failed && !r.failure.Deadlock {
		if proof := x.try(brief.With(func(p *trial.Plan) { p.NoDeadline, p.Limit = true, min(p.Limit, usualLimit) })); proof.failure.Deadlock {
			return proof
		}
	}
	return r
}
