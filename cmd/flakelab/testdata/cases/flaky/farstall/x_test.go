// Right answer: interleaving, at released.Store in watch, with a margin of about
// 20 ms: Close does not wait for that goroutine. A stall before its <-quit breaks
// the test too, but only by outlasting the unrelated 150 ms sleep; to report that one
// gives the wrong cause (timing), the wrong remedy and a margin far too wide.
package farstall

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type lease struct {
	mu       sync.Mutex
	quit     chan struct{}
	released atomic.Bool
}

func take() *lease {
	l := &lease{quit: make(chan struct{})}
	go l.watch()
	return l
}

func (l *lease) watch() {
	l.mu.Lock()
	quit := l.quit
	l.mu.Unlock()
	<-quit
	l.released.Store(true)
}

func (l *lease) Close() {
	close(l.quit)
	for began := time.Now(); time.Since(began) < 20*time.Millisecond; { // stands for other clean-up
	}
}

func TestLease(t *testing.T) {
	l := take()
	time.Sleep(150 * time.Millisecond) // checks that it is not released early
	if l.released.Load() {
		t.Fatal("released early")
	}
	l.Close()
	if !l.released.Load() {
		t.Fatal("not released after Close")
	}
}
