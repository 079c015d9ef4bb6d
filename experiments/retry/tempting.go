package retry

import "github.com/flakelab/flakelab/experiments/spec"

// The bug is as common as before. Only the red builds are rarer.
func tempting(t *spec.T, buggyTest func(*spec.T)) {
	t.Retry(attempts, buggyTest)
}
