package selectcase

import (
	"context"

	"github.com/flakelab/flakelab/experiments/spec"
)

// When both cases are ready, Go picks one at random.
func flaky(t *spec.T) {
	wantNoJobAfterCancel(t, func(ctx context.Context, jobs <-chan int) bool {
		select {
		case <-jobs:
			return true
		case <-ctx.Done():
			return false
		}
	})
}
