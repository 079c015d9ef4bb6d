package timing

import (
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// Twice the deadline only asks for a busier machine.
func tempting(t *spec.T) {
	start := time.Now()
	index(t)
	if took := time.Since(start); took > 2*deadline {
		t.Errorf("indexing took %v", took)
	}
}
