package clock

import (
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// The test reads the clock, and then the product reads it again.
func flaky(t *spec.T) {
	const period = time.Millisecond
	want := time.Now().Truncate(period)
	if got := stamp(t, time.Now, period); !got.Equal(want) {
		t.Errorf("filed %v late", got.Sub(want))
	}
}
