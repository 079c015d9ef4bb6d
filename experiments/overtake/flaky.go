package overtake

import "github.com/flakelab/flakelab/experiments/spec"

// The acknowledgement was sent, which is not to say that it has arrived.
func flaky(t *spec.T) {
	wantRedelivery(t, func(b *broker) {
		b.rewind()
	})
}
