package selectcase

import (
	"context"

	"github.com/flakelab/flakelab/experiments/spec"
)

// Whichever case Go picks, the cancel wins.
func fixed(t *spec.T) {
	wantNoJobAfterCancel(t, func(ctx context.Context, jobs <-chan int) bool {
		select {
		case <-jobs:
			return ctx.Err() == nil
		case <-ctx.Done():
			return false
		}
	})
}
