package leak

import (
	"slices"

	"github.com/flakelab/flakelab/experiments/spec"
)

// inUse counts the connections that the process has taken from its pool.
var inUse int

func acquire() { inUse++ }
func release() { inUse-- }

// leakyQuery forgets its connection on the error path.
func leakyQuery(valid bool) bool {
	acquire()
	if !valid {
		return false
	}
	release()
	return true
}

// suite is five tests of the error path, and one that needs three connections.
func suite(poolSize int, query func(valid bool) bool) spec.Suite {
	testBadQuery := func(t *spec.T) {
		if query(false) {
			t.Errorf("a bad query was accepted")
		}
	}
	testReport := func(t *spec.T) {
		for range 3 {
			acquire()
			defer release()
		}
		if inUse > poolSize {
			t.Errorf("too many connections")
		}
	}
	return append(slices.Repeat(spec.Suite{testBadQuery}, 5), testReport)
}
