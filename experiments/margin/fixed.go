package margin

import "github.com/flakelab/flakelab/experiments/spec"

// There is no margin to miss. If the job hangs, go test's own time-out says so.
func fixed(t *spec.T) {
	<-startJob(t)
}
