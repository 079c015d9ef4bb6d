package order

import "github.com/flakelab/flakelab/experiments/spec"

// With a shop of its own, no test can see another.
var fixed = spec.Suite{
	func(t *spec.T) { testEuro(t, new(shop)) },
	func(t *spec.T) { testTax(t, new(shop)) },
	func(t *spec.T) { testCache(t, new(shop)) },
	func(t *spec.T) { testDollar(t, new(shop)) },
}
