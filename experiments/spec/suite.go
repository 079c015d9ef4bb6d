package spec

import (
	"math/rand/v2"
	"slices"
)

// Suite is a set of tests that share a process.
type Suite []func(*T)

// InRandomOrder completes an experiment whose variants are suites. A trial
// calls reset, for the state of a new process, and runs one seeded order. The
// exact rate comes from running every order.
func InRandomOrder(e Experiment, reset func(Variant), flaky, tempting, fixed Suite) Experiment {
	suites := map[Variant]Suite{Flaky: flaky, Tempting: tempting, Fixed: fixed}
	run := func(t *T, variant Variant, order Suite) {
		reset(variant)
		for _, test := range order {
			test(t)
		}
	}
	e.Bodies = map[Variant]func(*T){}
	for variant, suite := range suites {
		e.Bodies[variant] = func(t *T) { run(t, variant, suite.shuffled(t.Seed)) }
	}
	e.Exact = func(variant Variant) (exact Fraction) {
		suites[variant].permute(nil, func(order Suite) {
			var t T
			run(&t, variant, order)
			exact.Total++
			if t.Outcome().Failure != "" {
				exact.Failing++
			}
		})
		return exact
	}
	return e
}

func (s Suite) shuffled(seed uint64) Suite {
	order := slices.Clone(s)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(order), func(i, j int) {
		order[i], order[j] = order[j], order[i]
	})
	return order
}

func (s Suite) permute(prefix Suite, visit func(Suite)) {
	if len(s) == 0 {
		visit(prefix)
	}
	for i, test := range s {
		slices.Delete(slices.Clone(s), i, i+1).permute(append(slices.Clip(prefix), test), visit)
	}
}
