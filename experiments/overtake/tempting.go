package overtake

import (
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// A sleep costs every run its length, and is too short on some.
func tempting(t *spec.T) {
	wantRedelivery(t, func(b *broker) {
		time.Sleep(time.Millisecond)
		b.rewind()
	})
}
