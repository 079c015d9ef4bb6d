package search

import (
	"iter"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/calendar"
	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Calendar sets the wall clock of a test that reads it: to an instant at which code
// tends to break, or so that a new year begins between two readings.
type Calendar struct{}

// Profile names the strategy.
func (Calendar) Profile() Profile {
	return Profile{Name: "other dates and times", Scope: EachTest, Share: 2, Spoils: pool.NeedsTodaysDate}
}

// First tries each instant, and a few readings, in a whole test.
func (Calendar) First(k Known) (plans []trial.Plan) {
	const most = 3
	readings := clockReadings(k)
	if len(readings) == 0 || !k.IsWholeTest() {
		return nil
	}
	for i, instant := range calendar.Special(time.Now()) {
		if k.IsMine(uint64(i)) {
			plans = append(plans, startingAt(k, instant))
		}
	}
	readings = keep(readings, isDirect)
	for _, r := range readings[:min(len(readings), most)] {
		plans = append(plans, newYearBefore(k, r))
	}
	return plans
}

// Later tries the hours around summer time, and then all the readings.
func (Calendar) Later(k Known) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		readings := clockReadings(k)
		if len(readings) == 0 {
			return
		}
		for _, instant := range slices.Concat(calendar.AroundSummerTime(time.Now(), -time.Hour), calendar.AroundSummerTime(time.Now(), 0)) {
			if !yield(startingAt(k, instant)) {
				return
			}
		}
		readings = keep(readings, isDirect)
		for _, r := range readings {
			if !yield(newYearBefore(k, r)) {
				return
			}
		}
	}
}

// clockReadings has the user's statements first.
func clockReadings(k Known) []Reach {
	return keep(slices.Concat(k.Reached, k.Library), func(r Reach) bool { return r.Mark&inject.ReadsWallClock != 0 && !r.isInTesting() })
}

// isDirect is false for a statement that reads the clock only through a library.
func isDirect(r Reach) bool { return r.LastRead > 0 }

func startingAt(k Known, instant calendar.Instant) trial.Plan {
	plan := trial.Plan{Tests: k.Tests, Instrumented: true, Setting: trial.Setting{Zone: instant.Zone}}
	plan.Clock = inject.Clock{Time: instant.Time, Point: inject.NoPoint, Lead: k.CostOf(trial.Plan{}).Wall.Truncate(time.Millisecond)}
	return plan
}

// newYearBefore aims at the last hit of a reading, whose time is known. So the clock has
// hardly to wait or to jump, and a jump would be a stall in disguise.
func newYearBefore(k Known, r Reach) trial.Plan {
	plan := trial.Plan{Tests: k.Tests, Instrumented: true}
	plan.Clock = inject.Clock{Time: calendar.NewYear(time.Now()), Point: r.Number, Hit: r.Last, Lead: r.LastRead.Truncate(time.Millisecond)}
	return plan
}
