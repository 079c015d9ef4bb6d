package search

import (
	"iter"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Collector makes the garbage collector run all the time.
type Collector struct{}

var eagerCollector = trial.Setting{GCPercent: 1}

// Profile names the strategy.
func (Collector) Profile() Profile {
	return Profile{Name: "garbage collection", Scope: EachBatch, Share: 0.5}
}

// First runs the tests once.
func (Collector) First(k Known) []trial.Plan { return k.under(eagerCollector) }

// Later goes on.
func (Collector) Later(k Known) iter.Seq[trial.Plan] { return k.inTurn(eagerCollector) }
