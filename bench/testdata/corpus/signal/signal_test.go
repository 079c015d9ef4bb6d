// A job says that it is done before it stores its result.
//
// want: interleaving rare
package signal

import (
	"sync/atomic"
	"testing"
)

type job struct {
	done   chan struct{}
	result atomic.Int64
}

func (j *job) run() {
	sum := int64(6 * 7)
	close(j.done)
	j.result.Store(sum)
}

func TestSubject(t *testing.T) {
	j := &job{done: make(chan struct{})}
	go j.run()
	<-j.done
	if got := j.result.Load(); got != 42 {
		t.Errorf("result is %d", got)
	}
}
