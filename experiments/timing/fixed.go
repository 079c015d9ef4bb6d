package timing

import "github.com/flakelab/flakelab/experiments/spec"

// Counting the work catches a wasteful index on any machine.
func fixed(t *spec.T) {
	indexed, reads := index(t)
	if len(indexed) != pages || reads > pages {
		t.Errorf("indexed %d pages in %d reads", len(indexed), reads)
	}
}
