package search

import (
	"iter"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Repeats runs tests many times in one process. That shows state which outlives a
// test, and is the cheapest way to give chance its chance.
type Repeats struct{}

// Profile names the strategy.
func (Repeats) Profile() Profile {
	return Profile{Name: "repeats in one process", Scope: EachBatch, Share: 2}
}

// First repeats at least once, however slow the tests are.
func (Repeats) First(k Known) []trial.Plan { return []trial.Plan{atLeastTwice(k.Filling(k.Plain()))} }

// Later goes on.
func (Repeats) Later(k Known) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		for plan := range k.inTurn(trial.Setting{}) {
			if !yield(atLeastTwice(k.Filling(plan))) {
				return
			}
		}
	}
}

func atLeastTwice(plan trial.Plan) trial.Plan {
	plan.Repeats = max(2, plan.Repeats)
	return plan
}
