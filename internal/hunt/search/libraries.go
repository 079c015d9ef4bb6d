package search

import (
	"iter"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Libraries stalls goroutines inside dependencies and the standard library. A test has
// hundreds of such places and few that matter, so they wait for the later turns.
type Libraries struct{}

// Profile names the strategy.
func (Libraries) Profile() Profile {
	return Profile{Name: "delays in libraries", Scope: EachTest, Share: 4}
}

var libraryPasses = []pass{
	{at: conflicting, hits: firstHit}, {at: conflicting, hits: lastHit}, {at: conflicting, hits: secondHit},
	{at: conflicting, hits: firstHit, isLong: true},
}

// First has nothing.
func (Libraries) First(Known) []trial.Plan { return nil }

// Later stalls each site at which goroutines have met.
func (Libraries) Later(k Known) iter.Seq[trial.Plan] { return sweep(k, k.Library, libraryPasses) }
