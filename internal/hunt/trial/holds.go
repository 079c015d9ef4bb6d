package trial

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
)

// HeldFor returns the plan with its longest hold of a length, and the others in proportion.
func (p Plan) HeldFor(length time.Duration) Plan { return p.scaled(length, p.LongestHold()) }

// HeldInAll returns the plan with holds that add up to a length.
func (p Plan) HeldInAll(total time.Duration) Plan { return p.scaled(total, p.TimeHeld()) }

func (p Plan) scaled(to, from time.Duration) Plan {
	return p.With(func(p *Plan) {
		for i, hold := range p.Holds {
			length := time.Duration(float64(hold.For) / float64(from) * float64(to))
			p.Holds[i].For = max(TwoFigures(length), ShortestStall)
		}
	})
}

// Stalled returns the plan with holds that only time ends.
func (p Plan) Stalled() Plan {
	return p.With(func(p *Plan) {
		for i := range p.Holds {
			p.Holds[i].Until = inject.NoPoint
		}
	})
}

// HitsHeld returns how many times the run can be held.
func (p Plan) HitsHeld() (hits int) {
	for _, hold := range p.Holds {
		hits += hold.Last - hold.First + 1
	}
	return hits
}

// LongestHold returns the most that one hit is held for.
func (p Plan) LongestHold() (longest time.Duration) {
	for _, hold := range p.Holds {
		longest = max(longest, hold.For)
	}
	return longest
}

// TimeHeld returns the most that all the holds can add to the run.
func (p Plan) TimeHeld() (total time.Duration) {
	for _, hold := range p.Holds {
		total += hold.For * time.Duration(hold.Last-hold.First+1)
	}
	return total
}

// HoldsOnlyInLibraries reports whether it has holds, and none at a statement of the user's.
func (p Plan) HoldsOnlyInLibraries() bool {
	return p.Holds != nil && !slices.ContainsFunc(p.Holds, func(h inject.Hold) bool { return !inject.IsSite(h.Point) })
}

// HoldsInCompany reports whether a hold is for one of several tests.
func (p Plan) HoldsInCompany() bool {
	return len(p.Tests) > 1 && slices.ContainsFunc(p.Holds, func(h inject.Hold) bool { return h.Test != "" })
}
