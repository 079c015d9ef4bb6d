package search

import (
	"iter"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// WholeSecond starts a test just before a whole second. If the test reads the clock,
// a stall makes sure that the second falls between two readings.
type WholeSecond struct{}

// Profile bounds the runs, which all wait for the same instant.
func (WholeSecond) Profile() Profile {
	return Profile{Name: "starts before a whole second", Scope: EachTest, Share: 1, AtOnce: 12}
}

// First tries a few readings of the clock in a whole test.
func (WholeSecond) First(k Known) (plans []trial.Plan) {
	const most = 3
	readings := clockReadings(k)
	for _, r := range readings[:min(len(readings), most)] {
		if k.Tests[0] == trial.TopLevel(k.Tests[0]) {
			plans = append(plans, secondWithin(k, r.Number, r.Last))
		}
	}
	return plans
}

// Later chooses at random. One start in four has no stall, for the readings that
// a dependency makes.
func (WholeSecond) Later(k Known) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		readings := clockReadings(k)
		for more := true; more; {
			plan := k.Plain()
			if len(readings) == 0 || k.Random.IntN(4) == 0 {
				lead := time.Duration(k.Random.Int64N(1 + int64(min(k.CostOf(plan).Wall, 900*time.Millisecond))))
				plan.BeforeSecond = trial.Duration(trial.TwoFigures(lead) + 100*time.Microsecond)
			} else {
				r := readings[k.Random.IntN(len(readings))]
				plan = secondWithin(k, r.Number, r.First+k.Random.IntN(r.Last-r.First+1))
			}
			more = yield(plan)
		}
	}
}

func clockReadings(k Known) []Reach {
	return slices.DeleteFunc(slices.Clone(pointsOfShard(k)), func(r Reach) bool { return r.AtStartUp || r.Traits&inject.ReadsClock == 0 })
}

func secondWithin(k Known, point, hit int) trial.Plan {
	return stalling(k, inject.Stall(point, hit, hit, k.MaxStall)).AroundSecond(k.CostOf(k.Plain()).Wall, k.MaxStall)
}
