package search

import (
	"iter"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Libraries stalls goroutines inside dependencies and the standard library. A test has
// hundreds of such places and few that matter, so they wait for the later turns.
type Libraries struct{}

// Profile names the strategy.
func (Libraries) Profile() Profile {
	return Profile{Name: "delays in libraries", Scope: EachTest, Share: 4}
}

// contended leaves out the sites that only use time, which a stall in the user's code
// can pass just as well.
func contended(r Reach) bool {
	return conflicting(r) && r.Mark&inject.TakesTime == 0 && !r.isInTesting()
}

var libraryPasses = []pass{
	{at: contended, hits: firstHit}, {at: contended, hits: lastHit}, {at: contended, hits: secondHit},
	{at: contended, hits: firstHit, isLong: true},
}

// First has nothing.
func (Libraries) First(Known) []trial.Plan { return nil }

// Later stalls each site at which goroutines have met.
func (Libraries) Later(k Known) iter.Seq[trial.Plan] { return sweep(k, k.Library, libraryPasses) }
