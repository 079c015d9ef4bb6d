// Exact times on a synctest clock, which a stall must not move.
//
// want: nothing
package bubble

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestSubject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		done := make(chan struct{})
		go func() {
			time.Sleep(time.Millisecond)
			close(done)
		}()
		<-done
		if took := time.Since(start); took != time.Millisecond {
			t.Errorf("took %v", took)
		}
	})
}
