package search

import (
	"iter"
	"slices"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Leftovers holds the goroutines of the tests before one at their last steps, until
// that test has come to a line.
type Leftovers struct{}

// Profile names the strategy.
func (Leftovers) Profile() Profile {
	return Profile{Name: "delays left over from earlier tests", Scope: AfterOthers, Share: 2}
}

// firstLeftovers is how many plans make the first turn.
const firstLeftovers = 12

// First begins with the test just before.
func (Leftovers) First(k Known) []trial.Plan {
	plans := leftoverPlans(k)
	return plans[:min(len(plans), firstLeftovers)]
}

// Later has the rest.
func (Leftovers) Later(k Known) iter.Seq[trial.Plan] {
	plans := leftoverPlans(k)
	return slices.Values(plans[min(len(plans), firstLeftovers):])
}

func leftoverPlans(k Known) (plans []trial.Plan) {
	const mostLines = 32
	lines := keep(pointsOfShard(k, k.Reached), func(r Reach) bool { return r.IsOfTestGoroutine && conflicting(r) && r.InTest() })
	for _, leftover := range k.Leftovers {
		for _, r := range lines[:min(len(lines), mostLines)] {
			leftover.Until, leftover.For = r.Number, k.MaxStall
			window := k.InOwnTest(inject.Stall(r.Number, r.First, r.First, min(k.ShortStall(), k.MaxStall/16)))
			plan := stalling(k, leftover, window)
			plan.Tests = []string{leftover.Test, k.Tests[0]}
			plans = append(plans, plan)
		}
	}
	return plans
}
