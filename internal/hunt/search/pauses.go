package search

import (
	"iter"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/loadgen"
)

// Pauses stops the test's process now and then, as a container's CPU quota does.
type Pauses struct{}

var throttled = trial.Setting{Load: loadgen.Load{Kind: loadgen.Pauses}}

// Profile names the strategy.
func (Pauses) Profile() Profile {
	return Profile{Name: "pauses", Scope: EachBatch, Share: 0.5, KeepsRealClock: true}
}

// First repeats quick tests for long enough to meet a pause.
func (Pauses) First(k Known) []trial.Plan {
	if !proc.CanPause() {
		return nil
	}
	return []trial.Plan{k.Filling(trial.Plan{Tests: k.Tests, Setting: throttled})}
}

// Later goes on.
func (Pauses) Later(k Known) iter.Seq[trial.Plan] {
	if !proc.CanPause() {
		return noPlans
	}
	return k.inTurn(throttled)
}
