package margin

import (
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// A wider margin is missed less often, not never.
func tempting(t *spec.T) {
	done := startJob(t)
	select {
	case <-done:
	case <-time.After(jobTime + 10*time.Millisecond):
		t.Errorf("the job timed out")
		<-done
	}
}
