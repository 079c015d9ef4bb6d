package search

import (
	"iter"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/loadgen"
)

// Busy runs tests beside processes that take every CPU.
type Busy struct{}

var busyProcesses = trial.Setting{Load: loadgen.Load{Kind: loadgen.Processes}}

// Profile names the strategy.
func (Busy) Profile() Profile {
	return Profile{Name: "busy processes", Scope: EachBatch, Share: 1, AtOnce: 1, KeepsRealClock: true}
}

// First leaves out slow tests, since nothing else can run meanwhile.
func (Busy) First(k Known) []trial.Plan {
	if k.Usual() > batchTime {
		return nil
	}
	return k.under(busyProcesses)
}

// Later takes all but the slowest.
func (Busy) Later(k Known) iter.Seq[trial.Plan] {
	if k.Usual() > 2*time.Second {
		return noPlans
	}
	return k.inTurn(busyProcesses)
}
