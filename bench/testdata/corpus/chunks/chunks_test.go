// Work is split by the number of CPUs, and the remainder is lost.
//
// want: environment
package chunks

import (
	"runtime"
	"testing"
)

func TestSubject(t *testing.T) {
	const items = 1 << 10
	workers := runtime.GOMAXPROCS(0)
	if done := items / workers * workers; done != items {
		t.Errorf("%d of %d items were done", done, items)
	}
}
