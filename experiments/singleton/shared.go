package singleton

import (
	"sync"
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

type client struct{ ready bool }

func newClient(t *spec.T) *client {
	t.Work(8 * time.Microsecond)
	return &client{ready: true}
}

func wantOneClient(t *spec.T, get func() *client) {
	var first, second *client
	var wg sync.WaitGroup
	wg.Go(func() { first = get() })
	wg.Go(func() { second = get() })
	wg.Wait()
	if first != second {
		t.Errorf("two clients were created")
	}
}
