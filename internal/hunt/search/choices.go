package search

import (
	"iter"
	"slices"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Choices decides selects, the order of maps and random numbers. A failure that needs
// one of them and a stall as well is too rare to be left to chance.
type Choices struct{}

// Profile names the strategy.
func (Choices) Profile() Profile {
	return Profile{Name: "choices in place of chance", Scope: EachTest, Share: 3}
}

// First tries a few values alone. It also stalls before each select, which lets its
// cases become ready together, and at each conflict while maps are out of order.
func (Choices) First(k Known) (plans []trial.Plan) {
	if !k.IsControlled {
		return nil
	}
	const values, mostCases, notAsInserted = 3, 4, 1
	for value := 0; value < values && len(k.Chances) > 0; value++ {
		plans = append(plans, k.Plain().Choosing(value, k.Chances...))
	}
	for _, r := range keep(pointsOfShard(k, k.Reached), conflicting) {
		stall := stalling(k, inject.Stall(r.Number, r.First, r.First, k.ShortStall()))
		for value := 0; len(r.Cases) > 1 && value < min(len(r.Cases), mostCases); value++ {
			plans = append(plans, stall.Choosing(value, inject.Select))
		}
		if slices.Contains(k.Chances, inject.Map) {
			plans = append(plans, stall.Choosing(notAsInserted, inject.Map))
		}
	}
	return plans
}

// Later takes values at random, every other time with a stall.
func (Choices) Later(k Known) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		likely := keep(pointsOfShard(k, k.Reached), conflicting)
		hasSelect := slices.ContainsFunc(likely, func(r Reach) bool { return len(r.Cases) > 1 })
		kinds := slices.Clone(k.Chances)
		if hasSelect && k.IsControlled && !slices.Contains(kinds, inject.Select) {
			kinds = append(kinds, inject.Select)
		}
		for len(kinds) > 0 {
			plan := k.Plain()
			if len(likely) > 0 && (k.Random.IntN(2) == 0 || len(k.Chances) == 0) {
				plan = stalling(k, randomStall(k, likely, k.MaxStall))
			}
			for _, kind := range kinds {
				plan = plan.Choosing(randomValue(k, kind), kind)
			}
			if !yield(plan) {
				return
			}
		}
	}
}

func randomValue(k Known, kind inject.Chance) int {
	const cases, seeds = 4, 1 << 20
	switch {
	case kind == inject.Select:
		return k.Random.IntN(cases)
	case kind == inject.Map && k.Random.IntN(2) == 0:
		return k.Random.IntN(inject.MapOffsets)
	default:
		return k.Random.IntN(seeds)
	}
}
