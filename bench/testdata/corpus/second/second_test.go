// Two readings of the clock must fall in one second.
//
// want: timing rare
package second

import (
	"testing"
	"time"
)

func stamp() int64 {
	return time.Now().Unix()
}

func TestSubject(t *testing.T) {
	want := time.Now().Unix()
	if got := stamp(); got != want {
		t.Errorf("stamped %d, want %d", got, want)
	}
}
