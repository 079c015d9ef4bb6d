package selectcase

import (
	"context"

	"github.com/flakelab/flakelab/experiments/spec"
)

// The cancel now comes first. But a select, unlike a switch, has no order.
func tempting(t *spec.T) {
	wantNoJobAfterCancel(t, func(ctx context.Context, jobs <-chan int) bool {
		select {
		case <-ctx.Done():
			return false
		case <-jobs:
			return true
		}
	})
}
