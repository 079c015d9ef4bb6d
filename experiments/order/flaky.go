package order

import "github.com/flakelab/flakelab/experiments/spec"

// Euro, then cache, then dollar fails. No two tests alone do.
var flaky = spec.Suite{
	func(t *spec.T) { testEuro(t, &shared) },
	func(t *spec.T) { testTax(t, &shared) },
	func(t *spec.T) { testCache(t, &shared) },
	func(t *spec.T) { testDollar(t, &shared) },
}
