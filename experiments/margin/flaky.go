package margin

import (
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// The margin is ten times the work, which looks generous.
func flaky(t *spec.T) {
	done := startJob(t)
	select {
	case <-done:
	case <-time.After(jobTime + time.Millisecond):
		t.Errorf("the job timed out")
		<-done
	}
}
