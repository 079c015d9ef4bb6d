package diagnose

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// experiment is one stretch of work on a case.
type experiment struct {
	*Case
	ctx context.Context
	// exclusive is set while no other run is under way.
	exclusive trial.Runner
	runs      int
	// err ends the experiment: after it, no run fails and nothing is concluded.
	err error
}

// result is a run, and whether it showed the case's failure.
type result struct {
	trial.Outcome
	failure trial.Failure
	failed  bool
}

// try runs a plan once.
func (x *experiment) try(plan trial.Plan) result { return x.tryAll([]trial.Plan{plan})[0] }

// tryAll runs plans side by side, as far as there is room.
func (x *experiment) tryAll(plans []trial.Plan) []result {
	results, errs := make([]result, len(plans)), make([]error, len(plans))
	if x.err != nil {
		return results
	}
	var running sync.WaitGroup
	for i, plan := range plans {
		plan = x.hang.limited(x.Pool, plan)
		running.Go(func() {
			if x.exclusive != nil {
				plan.Limit = x.Pool.Adapted(plan).Limit
				results[i].Outcome, errs[i] = x.exclusive.Run(x.ctx, plan)
			} else {
				results[i].Outcome, errs[i] = x.Pool.Run(x.ctx, plan, pool.Diagnosis)
			}
		})
	}
	running.Wait()
	for i := range results {
		if errs[i] != nil {
			x.err = errs[i]
			return make([]result, len(plans))
		}
		x.record(&results[i], plans[i].Limit > 0 || x.hang.isReal)
	}
	return results
}

func (x *experiment) record(r *result, hadShortLimit bool) {
	x.runs++
	x.hasTimedOut = x.hasTimedOut || r.TimedOut
	r.failure, r.failed = r.Find(x.failure.Signature)
	if r.failed && x.Match != nil && r.failure.Kind != trial.Hang && !x.Match(r.failure) {
		r.failed = false
	}
	if ending := x.hang.ending; !r.failed && ending != nil {
		r.failure, r.failed = r.Find(ending.Signature)
	}
	if r.failed && r.failure.Kind != trial.Hang && x.hang.ending == nil {
		x.failure = r.failure
	}
	if r.failed && r.failure.Kind != trial.Hang && r.Skipped > 0 {
		x.hang.failsAfter = max(x.hang.failsAfter, r.Elapsed()-r.Plan.TimeHeld())
	}
	if x.hang.isTooSlowToSee() && !r.Plan.SkipIdle && r.TimedOut {
		r.failed = true
	}
	if r.failed {
		x.noteClockOf(r.Plan, r.Started)
	}
	x.seenAlone = x.seenAlone || r.failed && !r.Overlapped
	if r.Plan.IsAlone() && !r.Plan.Instrumented && (r.failed || r.OK()) {
		x.natural.Add(r.failed)
	}
	// An exclusive section breaks the rules on purpose, and so does a short limit.
	isOurDoing := x.exclusive != nil || r.TimedOut && hadShortLimit || r.Plan.Timeless || r.Plan.State != nil
	if x.Observe != nil && !r.failed && !isOurDoing {
		x.Observe(r.Outcome)
	}
}

// fails returns a function that gives the result of one more run of a plan. No
// sequential test ends after one run, so slow ones are made in pairs.
func (x *experiment) fails(plan trial.Plan) func() bool {
	var ready []result
	return func() bool {
		if len(ready) == 0 {
			ready = x.tryAll(slices.Repeat([]trial.Plan{plan}, min(x.width(plan), 2)))
		}
		failed := ready[0].failed
		ready = ready[1:]
		return failed
	}
}

// width returns how many runs of a plan to make at once. Quick ones take turns,
// which leaves each the whole machine.
func (x *experiment) width(plan trial.Plan) int {
	const most = 10
	switch cost := x.Pool.CostOf(plan); {
	case x.exclusive != nil:
		return 1
	case cost.Wall < 20*time.Millisecond && (plan.SkipIdle || !x.hasTimedOut && !x.hang.isSlow()):
		return 1
	default:
		return most
	}
}

// sample runs a plan up to n times, or until the count is enough.
func (x *experiment) sample(plan trial.Plan, n int, isEnough func(trial.Count) bool) (count trial.Count, failures []trial.Failure) {
	for count.Runs < n && x.err == nil && (isEnough == nil || !isEnough(count)) {
		for _, r := range x.tryAll(slices.Repeat([]trial.Plan{plan}, min(x.width(plan), n-count.Runs))) {
			if x.err == nil {
				count.Add(r.failed)
			}
			if r.failed {
				failures = append(failures, r.failure)
			}
		}
	}
	return count, failures
}

// costOf returns how long a failing run takes.
func (x *experiment) costOf(plan trial.Plan) time.Duration {
	cost := max(x.Pool.CostOf(plan).Wall, time.Millisecond)
	switch limited := x.hang.limited(x.Pool, plan); {
	case x.Pool.Adapted(plan).SkipIdle:
	case x.hang.isReal && limited.Limit > 0 && !limited.NoDeadline:
		cost = limited.Limit
	case !x.hang.isReal && !x.hang.isTooSlowToSee():
		cost = max(cost, x.hang.failsAfter)
	}
	return cost
}

// affordable returns how many runs fit into a time, within bounds.
func (x *experiment) affordable(plan trial.Plan, within time.Duration, least, most int) int {
	within = min(within, x.timeLeft()/4)
	return min(max(int(within/x.costOf(plan)), least), most)
}

func (x *experiment) timeLeft() time.Duration {
	if deadline, isSet := x.ctx.Deadline(); isSet {
		return time.Until(deadline)
	}
	return math.MaxInt64
}

// isHurried reports whether the time left is needed to confirm a plan.
func (x *experiment) isHurried(plan trial.Plan) bool {
	const runsToConfirm, runsOfOneStep = 20, 4
	confirmed := plan.OnRealClock()
	confirming := max(runsToConfirm*x.costOf(confirmed)/time.Duration(x.width(confirmed)), runsToConfirm*x.Pool.CostOf(plan).CPU)
	return x.err != nil || x.timeLeft() < confirming+runsOfOneStep*x.costOf(plan)
}

// stillFails reports whether a plan fails at about a rate, and not at the natural one.
func (x *experiment) stillFails(plan trial.Plan, rate float64) bool {
	natural := float64(x.natural.Failures) / float64(x.natural.Runs+2)
	return likelier(min(max(natural, rate/9), rate*2/3), min(rate, reliable), x.fails(plan))
}

// measureReliability reports whether a plan fails on demand, and how it did.
func (x *experiment) measureReliability(plan trial.Plan) (_ bool, count trial.Count) {
	// Most plans are not, which one run shows. A false yes would hide better ones.
	count.Add(x.try(plan).failed)
	if count.Failures == 0 {
		return false, count
	}
	runs := 10
	cost := x.Pool.CostOf(plan)
	isCostly := cost.CPU > 200*time.Millisecond || len(plan.Tests) > 1 && cost.Wall > time.Second
	if isCostly || x.isHurried(plan) {
		runs = 3
	}
	more, _ := x.sample(plan, runs-1, func(c trial.Count) bool { return c.Passes() > 1 })
	count = count.Plus(more)
	return x.err == nil && count.Rate() >= reliable, count
}
