// Right answer: interleaving, before the waiter registers; a signal sent earlier is
// lost. CI prints "no signal in time" after the test's own three seconds, so
// hunt --match 'no signal in time' should find it, as a hunt without --match does.
package longwait

import (
	"sync"
	"testing"
	"time"
)

type bell struct {
	mu      sync.Mutex
	waiters []chan struct{}
}

func (b *bell) listen(c chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiters = append(b.waiters, c)
}

func (b *bell) ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range b.waiters {
		close(c)
	}
}

func TestBell(t *testing.T) {
	var b bell
	rung, started := make(chan struct{}), make(chan struct{})
	go func() {
		close(started)
		b.listen(rung)
	}()
	<-started
	b.ring()
	select {
	case <-rung:
	case <-time.After(3 * time.Second):
		t.Fatal("no signal in time")
	}
}
