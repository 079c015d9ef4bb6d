package overtake

import "github.com/flakelab/flakelab/experiments/spec"

// Waiting for the broker's state takes as long as is needed, and no longer.
func fixed(t *spec.T) {
	wantRedelivery(t, func(b *broker) {
		<-b.acked
		b.rewind()
	})
}
