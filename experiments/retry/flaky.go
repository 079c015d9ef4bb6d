package retry

import "github.com/flakelab/flakelab/experiments/spec"

// One attempt: every failure is seen.
func flaky(t *spec.T, buggyTest func(*spec.T)) {
	buggyTest(t)
}
