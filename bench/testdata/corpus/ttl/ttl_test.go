// An entry must still be there half way through its life.
//
// want: timing rare
package ttl

import (
	"testing"
	"time"
)

type entry struct{ expires time.Time }

func (e entry) alive() bool {
	return time.Now().Before(e.expires)
}

func TestSubject(t *testing.T) {
	e := entry{time.Now().Add(50 * time.Millisecond)}
	time.Sleep(20 * time.Millisecond)
	if !e.alive() {
		t.Error("the entry expired early")
	}
}
