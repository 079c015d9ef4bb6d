// Workers are counted by the goroutines that should be waited for.
//
// want: interleaving
package shutdown

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestSubject(t *testing.T) {
	var started, running sync.WaitGroup
	var flushed atomic.Int32
	started.Add(4)
	for range 4 {
		go func() {
			started.Done()
			running.Add(1)
			defer running.Done()
			flushed.Add(1)
		}()
	}
	started.Wait()
	running.Wait()
	if flushed.Load() != 4 {
		t.Errorf("%d of 4 workers flushed", flushed.Load())
	}
}
