package search

import (
	"iter"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Procs runs tests under other values of GOMAXPROCS.
type Procs struct{}

// Profile names the strategy.
func (Procs) Profile() Profile { return Profile{Name: "other GOMAXPROCS", Scope: EachBatch, Share: 1} }

// First tries each value once.
func (Procs) First(k Known) []trial.Plan { return k.under(otherProcs(k)...) }

// Later goes round them.
func (Procs) Later(k Known) iter.Seq[trial.Plan] { return k.inTurn(otherProcs(k)...) }

// otherProcs has one, more than the machine has, and a number that is no power of two.
func otherProcs(k Known) []trial.Setting {
	return []trial.Setting{{GOMAXPROCS: 1}, {GOMAXPROCS: min(4*k.CPUs, 1024)}, {GOMAXPROCS: 3}}
}
