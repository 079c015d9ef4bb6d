package search

import (
	"iter"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Orders runs the whole package, because any test may be the polluter. Each order
// is followed by its reverse, so that every pair of tests meets both ways round.
type Orders struct{}

// Profile names the strategy.
func (Orders) Profile() Profile { return Profile{Name: "other orders", Scope: WholePackage, Share: 2} }

// First has the order of the source and its reverse, and the selected tests last.
func (Orders) First(k Known) []trial.Plan {
	if len(k.Tests) < 2 {
		return nil
	}
	plans := []trial.Plan{k.Plain(), reversed(k.Plain())}
	if len(k.Selected) < len(k.Tests) {
		others := slices.DeleteFunc(slices.Clone(k.Tests), func(test string) bool { return slices.Contains(k.Selected, test) })
		plans = append(plans, trial.Plan{Tests: append(others, k.Selected...), Instrumented: true})
	}
	// A test between two others can undo the harm, so a quick package gets more.
	if cost := k.CostOf(k.Plain()); cost.IsKnown && cost.Wall < 100*time.Millisecond && len(k.Tests) > 2 {
		one, another := shuffled(k), shuffled(k)
		plans = append(plans, one, reversed(one), another, reversed(another))
	}
	return plans
}

// Later shuffles.
func (Orders) Later(k Known) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		for len(k.Tests) > 1 {
			if plan := shuffled(k); !yield(plan) || !yield(reversed(plan)) {
				return
			}
		}
	}
}

func shuffled(k Known) trial.Plan {
	tests := slices.Clone(k.Tests)
	k.Random.Shuffle(len(tests), func(i, j int) { tests[i], tests[j] = tests[j], tests[i] })
	return trial.Plan{Tests: tests, Instrumented: true}
}

func reversed(plan trial.Plan) trial.Plan {
	return plan.With(func(p *trial.Plan) {
		slices.Reverse(p.Tests)
		p.Instrumented = true
	})
}
