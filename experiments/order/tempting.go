package order

import "github.com/flakelab/flakelab/experiments/spec"

// One suspect now cleans up. That helps only when it runs in between.
var tempting = spec.Suite{
	func(t *spec.T) { testEuro(t, &shared) },
	func(t *spec.T) { testTax(t, &shared); shared = shop{} },
	func(t *spec.T) { testCache(t, &shared) },
	func(t *spec.T) { testDollar(t, &shared) },
}
