package search

import (
	"iter"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Fresh runs tests undisturbed, each time in a new process. Some fail only when cold.
type Fresh struct{}

// Profile names the strategy.
func (Fresh) Profile() Profile {
	return Profile{Name: "fresh processes", Scope: EachBatch, Share: 2, KeepsRealClock: true}
}

// First runs the tests together once.
func (Fresh) First(k Known) []trial.Plan { return []trial.Plan{k.Plain()} }

// Later goes on.
func (Fresh) Later(k Known) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		for plan := range k.inTurn(trial.Setting{}) {
			if !yield(trial.Plan{Tests: plan.Tests}) {
				return
			}
		}
	}
}
