package loadgen

import (
	"context"
	"sync"
	"time"

	"github.com/flakelab/flakelab/internal/proc"
)

// throttlePeriod is the default period of a Linux CPU quota.
const throttlePeriod = 100 * time.Millisecond

// A throttle's cycle runs on whether or not a subject is attached, so that
// short subjects meet a pause as often as they would in a throttled container.
type throttle struct {
	mu       sync.Mutex
	paused   bool
	subjects map[*proc.Process]bool
}

func (t *throttle) run(ctx context.Context, pause time.Duration) {
	defer t.set(false)
	for paused := false; ; paused = !paused {
		t.set(paused)
		phase := throttlePeriod - pause
		if paused {
			phase = pause
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(phase):
		}
	}
}

func (t *throttle) set(paused bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paused = paused
	for p := range t.subjects {
		if paused {
			p.Pause()
		} else {
			p.Resume()
		}
	}
}

func (t *throttle) attach(p *proc.Process) (detach func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.subjects[p] = true
	if t.paused {
		p.Pause()
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.subjects, p)
	}
}
