package search

import (
	"iter"
	"slices"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Meetings holds one goroutine until another has come to a line, and stalls that one
// there. So the first goes on inside a window of the second's, which a stall alone would
// have to hit by its length.
type Meetings struct{}

// Profile names the strategy.
func (Meetings) Profile() Profile { return Profile{Name: "pairs of holds", Scope: EachTest, Share: 2} }

// First lets the writes of a test's goroutines land between the file operations of others.
func (Meetings) First(k Known) (plans []trial.Plan) {
	const most = 32
	usesFiles := func(r Reach) bool {
		return !r.AtStartUp && r.Mark&inject.UsesFiles != 0 && r.Mark&inject.Conflicts != 0
	}
	for _, late := range keep(pointsOfShard(k, k.Reached), usesFiles) {
		for _, window := range keep(k.Library, usesFiles) {
			if !late.IsOfTestGoroutine && late.Goroutine != window.Goroutine && len(plans) < most {
				plans = append(plans, meeting(k, late, window))
			}
		}
	}
	return plans
}

// Later pairs any conflicts of two goroutines.
func (Meetings) Later(k Known) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		own, all := keep(pointsOfShard(k, k.Reached), conflicting), keep(slices.Concat(k.Reached, k.Library), conflicting)
		for _, n := range k.Random.Perm(min(len(own)*len(all), 1<<14)) {
			late, window := own[n%len(own)], all[k.Random.IntN(len(all))]
			if late.Goroutine != window.Goroutine && !yield(meeting(k, late, window)) {
				return
			}
		}
	}
}

func meeting(k Known, late, window Reach) trial.Plan {
	waiting := inject.Stall(late.Number, late.First, late.First, trial.TwoFigures(min(4*k.ShortStall(), k.MaxStall)))
	waiting.Until = window.Number
	return stalling(k, waiting, inject.Stall(window.Number, window.First, window.First, min(k.ShortStall(), k.MaxStall/4)))
}
