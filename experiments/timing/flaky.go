package timing

import (
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// The test means "not wasteful" but says "gets the CPU soon enough".
func flaky(t *spec.T) {
	start := time.Now()
	index(t)
	if took := time.Since(start); took > deadline {
		t.Errorf("indexing took %v", took)
	}
}
