// A wake-up that comes between the check and the wait is lost.
//
// want: interleaving
package wakeup

import (
	"sync/atomic"
	"testing"
	"time"
)

type gate struct {
	open atomic.Bool
	wake chan struct{}
}

func (g *gate) wait() bool {
	if g.open.Load() {
		return true
	}
	select {
	case <-g.wake:
		return true
	case <-time.After(2 * time.Second):
		return false
	}
}

func (g *gate) release() {
	g.open.Store(true)
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

func TestSubject(t *testing.T) {
	g := &gate{wake: make(chan struct{})}
	go g.release()
	if !g.wait() {
		t.Error("the gate never opened")
	}
}
