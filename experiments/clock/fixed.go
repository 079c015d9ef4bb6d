package clock

import (
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// An injected clock gives both the same instant.
func fixed(t *spec.T) {
	const period = time.Millisecond
	now := time.Now()
	clock := func() time.Time { return now }
	want := now.Truncate(period)
	if got := stamp(t, clock, period); !got.Equal(want) {
		t.Errorf("filed %v late", got.Sub(want))
	}
}
