package search

import (
	"iter"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Siblings stalls a parallel test while other parallel tests run beside it.
type Siblings struct{}

// Profile names the strategy.
func (Siblings) Profile() Profile {
	return Profile{Name: "delays beside parallel tests", Scope: EachTest, Share: 10}
}

// mostSiblings keeps a run from costing as much as the whole package.
const mostSiblings = 3

// What a sibling shares cannot be told from a trace of the test alone.
func operating(r Reach) bool { return conflicting(r) || !r.AtStartUp && r.Mark&inject.Operates != 0 }

// First stalls a few points beside the nearest siblings.
func (Siblings) First(k Known) (plans []trial.Plan) {
	const most = 12
	if len(k.Siblings) == 0 {
		return nil
	}
	nearest := k.Siblings[:min(len(k.Siblings), mostSiblings)]
	plans = []trial.Plan{{Tests: slices.Concat(nearest, k.Tests), Instrumented: true}} // which times them
	for plan := range sweep(k, k.Reached, []pass{{at: operating, hits: lastHit}, {at: operating, hits: firstHit}}) {
		if plans = append(plans, besideSiblings(k, plan, nearest)); len(plans) > most {
			break
		}
	}
	return plans
}

// Later goes round all the points and the sites, with other siblings and other lengths.
func (Siblings) Later(k Known) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		points := slices.Concat(keep(k.Reached, func(r Reach) bool { return operating(r) || nearInTest(r) }), keep(k.Library, contended))
		anywhere := func(Reach) bool { return true }
		passes := []pass{{at: anywhere, hits: firstHit}, {at: anywhere, hits: lastHit}, {at: anywhere, hits: secondHit}}
		for round := 0; len(k.Siblings) > 0 && len(pointsOfShard(k, points)) > 0; round++ {
			for plan := range sweep(k, points, passes) {
				siblings := slices.Clone(k.Siblings)
				k.Random.Shuffle(len(siblings), func(i, j int) { siblings[i], siblings[j] = siblings[j], siblings[i] })
				plan = besideSiblings(k, plan, siblings[:min(len(siblings), mostSiblings)])
				// A stall that outlasts the siblings lets them do all that they do.
				length := min(max(k.CostOf(trial.Plan{Tests: plan.Tests}).Wall, 10*time.Millisecond), k.MaxStall/4)
				if round > 0 {
					length = time.Duration(logUniform(k.Random, float64(time.Millisecond), float64(k.MaxStall)))
					plan.Holds[0].SiblingsWait = k.Random.IntN(2) == 0
				}
				if !yield(plan.HeldFor(length)) {
					return
				}
			}
		}
	}
}

func besideSiblings(k Known, alone trial.Plan, siblings []string) trial.Plan {
	return alone.With(func(p *trial.Plan) {
		p.Tests, p.Holds[0] = slices.Concat(siblings, k.Tests), k.InOwnTest(p.Holds[0])
		p.Holds[0].SiblingsWait = true
	})
}
