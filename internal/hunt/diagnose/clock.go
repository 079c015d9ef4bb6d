package diagnose

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/calendar"
	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

func atTime(plan trial.Plan, t time.Time) trial.Plan {
	plan.Clock.Time = t
	return plan
}

// atOrdinaryTimes returns the plan at several places in an ordinary second. These are the
// controls for a set clock. They are set too, since a clock that disagrees with the times
// of files, or is past a date in the test, can fail any run.
func (x *experiment) atOrdinaryTimes(plan trial.Plan) (plans []trial.Plan) {
	startUp := x.Pool.CostOf(trial.Plan{}).Wall.Truncate(time.Millisecond)
	if !plan.Clock.IsSet() {
		plan.Clock = inject.Clock{Time: time.Now().AddDate(0, 0, 1), Point: inject.NoPoint, Lead: startUp}
	}
	for _, t := range calendar.OrdinarySecond(plan.Clock.Time) {
		plans = append(plans, atTime(plan, t))
	}
	if x.seenOnTodaysClock { // the window can be narrow
		asSeen := plans[0].Clock.Time.Truncate(time.Second).Add((x.startedInSecond + startUp).Truncate(time.Millisecond) % time.Second)
		plans = append(plans, atTime(plan, asSeen))
	}
	return plans
}

// feelsTheClock reports whether a time could be set for the test, and its code reads that.
func (x *experiment) feelsTheClock(plan trial.Plan) bool {
	if plan.Race || !x.isControlled() || x.Pool.Quirks(x.failure.Test)&pool.NeedsTodaysDate != 0 {
		return false
	}
	if x.readsClock == NotTried {
		x.readsClock = No
		for point, mark := range x.try(x.quick(plan).Traced()).Trace.Marks {
			if mark&inject.ReadsWallClock != 0 && !inject.IsSite(point) {
				x.readsClock = Yes
			}
		}
	}
	return x.readsClock == Yes
}

// firstThat returns the first of some plans that fails at about a rate, or else that passes.
func (x *experiment) firstThat(fails bool, plans []trial.Plan, rate float64) (trial.Plan, bool) {
	for _, plan := range plans {
		if !x.isHurried(plan) && x.try(plan).failed == fails && x.stillFails(plan, rate) == fails && x.err == nil {
			return plan, true
		}
	}
	return trial.Plan{}, false
}

// addDecisiveTime is for a plan that seems to fail on demand. Runs that skip idle time
// follow each other within a second, so they may all have met the same lucky moment.
func (x *experiment) addDecisiveTime(plan trial.Plan, rate float64) trial.Plan {
	if plan.Clock.IsSet() || !x.feelsTheClock(plan) {
		return plan
	}
	if _, canPass := x.firstThat(false, x.atOrdinaryTimes(plan), rate); canPass {
		if timed, canFail := x.firstThat(true, x.atOrdinaryTimes(plan), rate); canFail {
			return timed
		}
	}
	return plan
}

// explainByTimeOfDay is for a test that has failed every run around one instant. That
// instant may be the cause, as second 58 of a minute or a Saturday can be.
func (x *experiment) explainByTimeOfDay(alone trial.Plan, failedAt time.Time) (isExplained bool) {
	if x.hasTriedTimeOfDay || !x.feelsTheClock(alone) {
		return false
	}
	x.hasTriedTimeOfDay = true
	ordinary, canPass := x.firstThat(false, x.atOrdinaryTimes(x.quick(alone)), reliable)
	if !canPass {
		return false
	}
	asSeen := atTime(ordinary, failedAt.Truncate(time.Millisecond))
	return x.stillFails(asSeen, reliable) && x.explain(asSeen, reliable)
}

// simplifyClock finds the plainest time that will do and an ordinary one that will not,
// or else drops the clock. It returns a quirk if any set clock fails the test.
func (x *experiment) simplifyClock(plan trial.Plan, rate float64) (_ trial.Plan, ordinary time.Time, _ pool.Quirk) {
	if !plan.Clock.IsSet() {
		return plan, ordinary, 0
	}
	control, canPass := x.firstThat(false, x.atOrdinaryTimes(plan), rate)
	if !canPass {
		plan.Clock = inject.Clock{}
		if x.natural.Failures == 0 && !x.seenOnTodaysClock && !x.isHurried(plan) && !x.stillFails(plan, rate) && x.err == nil {
			return plan, ordinary, pool.NeedsTodaysDate
		}
		return plan, ordinary, 0
	}
	// The failure may need one side of an edge, and not the crossing of it.
	for _, offset := range []time.Duration{50 * time.Millisecond, -950 * time.Millisecond} {
		oneSide := plan
		oneSide.Clock = inject.Clock{Time: plan.Clock.Time.Add(offset), Point: inject.NoPoint, Lead: x.Pool.CostOf(trial.Plan{}).Wall.Truncate(time.Millisecond)}
		if plan.Clock.Point != inject.NoPoint && x.stillFails(oneSide, rate) {
			plan = oneSide
		}
	}
	plan = x.atLastReading(plan, rate)
	for _, t := range calendar.Plainer(plan.Clock.Time) {
		if plainer := atTime(plan, t); !x.isHurried(plan) && x.stillFails(plainer, rate) {
			return plainer, control.Clock.Time, 0
		}
	}
	return plan, control.Clock.Time, 0
}

// withFairClock makes sure that the failure comes with a clock that has hardly had to wait
// for its line or to jump to it. One that has is a clock that no machine has.
func (x *experiment) withFairClock(plan trial.Plan) (_ trial.Plan, isFair bool) {
	const tries, tolerance = 3, 10 * time.Millisecond
	if !plan.Clock.IsSet() || plan.Clock.Point == inject.NoPoint {
		return plan, true
	}
	for range tries {
		r := x.try(plan)
		if r.failed && r.ClockReachedAfter > 0 && (r.ClockReachedAfter-plan.Clock.Lead).Abs() < tolerance+r.CPU/4 {
			return plan, true
		}
		plan.Clock.Lead = r.ClockReachedAfter.Truncate(time.Millisecond)
	}
	return plan, false
}

// atLastReading moves an edge to the last reading of the clock that must see it. The
// one at which it was found may only have come before that.
func (x *experiment) atLastReading(plan trial.Plan, rate float64) trial.Plan {
	const mostMoves = 4
	tried := map[int]bool{plan.Clock.Point: true}
	for move := 0; move < mostMoves && plan.Clock.Point != inject.NoPoint; move++ {
		traced := x.try(plan.Traced())
		edge := slices.IndexFunc(traced.Trace.Events, func(e inject.Event) bool { return e.Kind == inject.ClockReached })
		before := plan.Clock
		for _, e := range traced.Trace.Events[edge+1:] {
			if edge < 0 || e.Kind != inject.ReadClock || inject.IsSite(e.Point) || tried[e.Point] {
				continue
			}
			tried[e.Point] = true
			later := plan
			later.Clock.Point, later.Clock.Hit = e.Point, traced.Hits[e.Point]
			later.Clock.Lead = traced.Trace.LastRead[e.Point].Truncate(time.Millisecond)
			if later, isFair := x.withFairClock(later); isFair && x.stillFails(later, rate) {
				plan = later
				break
			}
		}
		if plan.Clock == before {
			break
		}
	}
	return plan
}

// needsTime holds goroutines with the clock stopped. If the failure stays away then, a
// timer or the clock has to move for it.
func (x *experiment) needsTime(plan trial.Plan, rate float64) Answer {
	plan = onTime(plan)
	if !x.Pool.Adapted(plan).SkipIdle {
		return NotTried
	}
	switch first := x.try(plan); {
	case first.TimeWentOn || !first.failed && !first.OK(): // another failure may have hidden this one
		return NotTried
	case likelier(rate/20, rate*2/3, x.fails(plan)):
		return No
	default:
		return Yes
	}
}

// onTime returns the plan with sleeps and timers that end exactly on time, and holds that
// take none. The clock stands still between timers, or a busy machine would make them late.
func onTime(plan trial.Plan) trial.Plan {
	plan = plan.Skipping()
	plan.Timeless = true
	return plan
}

// passesOnTime reports whether a plan that mostly fails hardly ever does so when its sleeps
// and timers end exactly on time.
func (x *experiment) passesOnTime(plan trial.Plan) bool {
	const lingering = 2 * time.Millisecond // the end of any run skips that much
	if !x.isControlled() || x.try(onTime(plan)).Skipped <= lingering {
		return false
	}
	// A few passes must not count as a cure, since they can come by chance.
	const hardlyEver, often = 0.05, 0.5
	failsInAnyWay := func() bool { return !x.try(onTime(plan)).OK() }
	// The instrumented build alone must not be what makes the difference.
	instrumented := plan.Skipping().OnRealClock()
	return !likelier(hardlyEver, often, failsInAnyWay) && likelier(hardlyEver, often, x.fails(instrumented)) && x.err == nil
}
