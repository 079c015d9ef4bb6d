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
	for _, r := range readings[:min(len(readings), most)] {
		plans = append(plans, newYearBefore(k, r.Number, r.Last))
	}
	return plans
}

// Later tries the hours around summer time, and then the readings at random.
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
		const triesOfAReading = 8
		for range triesOfAReading * len(readings) {
			r := readings[k.Random.IntN(len(readings))]
			if !yield(newYearBefore(k, r.Number, r.First+k.Random.IntN(r.Last-r.First+1))) {
				return
			}
		}
	}
}

// clockReadings has the user's statements first.
func clockReadings(k Known) []Reach {
	return keep(slices.Concat(k.Reached, k.Library), func(r Reach) bool { return r.Mark&inject.ReadsWallClock != 0 && !r.isInTesting() })
}

func startingAt(k Known, instant calendar.Instant) trial.Plan {
	plan := trial.Plan{Tests: k.Tests, Instrumented: true, Setting: trial.Setting{Zone: instant.Zone}}
	plan.Clock = inject.Clock{Time: instant.Time, Point: inject.NoPoint}
	return plan
}

func newYearBefore(k Known, point, hit int) trial.Plan {
	// The control is in the middle of a second, and its start must lie in the same one.
	const longestLead = 400 * time.Millisecond
	lead := trial.TwoFigures(min(k.CostOf(k.Plain()).Wall, longestLead))
	plan := trial.Plan{Tests: k.Tests, Instrumented: true}
	plan.Clock = inject.Clock{Time: calendar.NewYear(time.Now()), Point: point, Hit: hit, Lead: lead}
	return plan
}
