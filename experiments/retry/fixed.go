package retry

import "github.com/flakelab/flakelab/experiments/spec"

// With the cause gone, one attempt is enough.
func fixed(t *spec.T, fixedTest func(*spec.T)) {
	fixedTest(t)
}
