// Right answer: interleaving, in the generic method, which Go 1.26 cannot compile.
package go127

import (
	"sync/atomic"
	"testing"
)

type box struct{ stored atomic.Bool }

func (b *box) put[T any](T) chan struct{} {
	done := make(chan struct{})
	go func() {
		close(done)
		b.stored.Store(true)
	}()
	return done
}

func TestPut(t *testing.T) {
	var b box
	<-b.put(1)
	if !b.stored.Load() {
		t.Error("not stored")
	}
}
