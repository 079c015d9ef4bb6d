package quarantine

import "github.com/flakelab/flakelab/experiments/spec"

// The gate leaves the quarantine out. It is still red, but only for real bugs.
func fixed(t *spec.T) {
	job(t, "gate")
}
