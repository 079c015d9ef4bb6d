package diagnose

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/calendar"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

func atTime(plan trial.Plan, t time.Time) trial.Plan {
	plan.Clock.Time = t
	return plan
}

// atOrdinaryTime is the control for a set clock. It is set too, since a clock that
// disagrees with the times of files, or is past a date in the test, can fail any run.
func atOrdinaryTime(plan trial.Plan) trial.Plan {
	return atTime(plan, calendar.Ordinary(plan.Clock.Time))
}

// simplifyClock finds the plainest time that will do, or else drops the clock. It
// reports whether the failure comes with any set clock, and with no other.
func (x *experiment) simplifyClock(plan trial.Plan, rate float64) (_ trial.Plan, isOurDoing bool) {
	if !plan.Clock.IsSet() {
		return plan, false
	}
	if x.stillFails(atOrdinaryTime(plan), rate) {
		plan.Clock = inject.Clock{}
		return plan, !x.stillFails(plan, rate) && x.err == nil
	}
	// The failure may need one side of an edge, and not the crossing of it.
	for _, offset := range []time.Duration{50 * time.Millisecond, -950 * time.Millisecond} {
		oneSide := plan
		oneSide.Clock = inject.Clock{Time: plan.Clock.Time.Add(offset), Point: inject.NoPoint}
		if plan.Clock.Point != inject.NoPoint && x.stillFails(oneSide, rate) {
			plan = oneSide
		}
	}
	plan = x.atLastReading(plan, rate)
	for _, t := range calendar.Plainer(plan.Clock.Time) {
		if plainer := atTime(plan, t); !x.isHurried(plan) && x.stillFails(plainer, rate) {
			return plainer, false
		}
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
			if !x.isHurried(plan) && x.stillFails(later, rate) {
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
// timer or the clock has to move during the hold.
func (x *experiment) needsTime(plan trial.Plan, rate float64) Answer {
	plan = plan.Skipping()
	if !x.Pool.Adapted(plan).SkipIdle {
		return NotTried
	}
	plan.Timeless = true
	if likelier(rate/20, rate*2/3, x.fails(plan)) {
		return No
	}
	return Yes
}

// passesOnTime reports whether a test that fails alone does so far less when its sleeps
// and timers end exactly on time, as they do when idle time is skipped.
func (x *experiment) passesOnTime(plan trial.Plan, rate float64) bool {
	if !x.isControlled() {
		return false
	}
	// The instrumented build alone must not be what makes the difference.
	onTime := plan.Skipping()
	const lingering = 2 * time.Millisecond // which the end of any such run skips
	hasTimers := x.try(onTime).Skipped > lingering
	return hasTimers && !x.stillFailsAt(onTime, rate) && x.stillFailsAt(onTime.OnRealClock(), rate) && x.err == nil
}

func (x *experiment) stillFailsAt(plan trial.Plan, rate float64) bool {
	return likelier(rate/10, min(rate, reliable), x.fails(plan))
}
