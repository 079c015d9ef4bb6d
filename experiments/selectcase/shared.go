package selectcase

import (
	"context"

	"github.com/flakelab/flakelab/experiments/spec"
)

// wantNoJobAfterCancel queues a job, cancels, and then lets the worker look for work.
func wantNoJobAfterCancel(t *spec.T, takeJob func(context.Context, <-chan int) bool) {
	jobs := make(chan int, 1)
	jobs <- 1
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if takeJob(ctx, jobs) {
		t.Errorf("a cancelled worker took a job")
	}
}
