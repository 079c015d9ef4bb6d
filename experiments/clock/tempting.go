package clock

import (
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// A longer period has fewer boundaries, but it still has them.
func tempting(t *spec.T) {
	const period = 10 * time.Millisecond
	want := time.Now().Truncate(period)
	if got := stamp(t, time.Now, period); !got.Equal(want) {
		t.Errorf("filed %v late", got.Sub(want))
	}
}
