package quarantine

import "github.com/flakelab/flakelab/experiments/spec"

// The quarantine gets its own job. If that must pass too, nothing is gained.
func tempting(t *spec.T) {
	job(t, "quarantine", "--quarantine", "only")
}
