package quarantine

import "github.com/flakelab/flakelab/experiments/spec"

// One job runs everything, so a known flake stands among the real bugs.
func flaky(t *spec.T) {
	job(t, "everything", "--quarantine", "include")
}
