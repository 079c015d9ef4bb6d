package singleton

import (
	"sync/atomic"

	"github.com/flakelab/flakelab/experiments/spec"
)

// Atomics silence the race detector. It is still check, then act.
func tempting(t *spec.T) {
	var instance atomic.Pointer[client]
	wantOneClient(t, func() *client {
		if instance.Load() == nil {
			instance.Store(newClient(t))
		}
		return instance.Load()
	})
}
