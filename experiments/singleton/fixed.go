package singleton

import (
	"sync"

	"github.com/flakelab/flakelab/experiments/spec"
)

// The second caller waits for the first one's client.
func fixed(t *spec.T) {
	wantOneClient(t, sync.OnceValue(func() *client {
		return newClient(t)
	}))
}
