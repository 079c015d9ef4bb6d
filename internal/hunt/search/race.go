package search

import (
	"iter"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Race runs tests under the race detector, which also shakes the scheduler.
type Race struct{}

// Profile names the strategy.
// Skipping would take another build of the standard library.
func (Race) Profile() Profile {
	return Profile{Name: "the race detector", Scope: EachBatch, Share: 2, KeepsRealClock: true}
}

// First runs the tests once.
func (Race) First(k Known) []trial.Plan {
	if k.HasRace {
		return nil
	}
	return k.under(trial.Setting{Race: true})
}

// Later goes on.
func (Race) Later(k Known) iter.Seq[trial.Plan] {
	if k.HasRace {
		return noPlans
	}
	return k.inTurn(trial.Setting{Race: true})
}
