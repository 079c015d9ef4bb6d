package singleton

import "github.com/flakelab/flakelab/experiments/spec"

// Both goroutines can see nil before either has stored a client.
func flaky(t *spec.T) {
	var instance *client
	wantOneClient(t, func() *client {
		if instance == nil {
			instance = newClient(t)
		}
		return instance
	})
}
