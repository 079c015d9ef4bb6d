// Two goroutines write the same value without a lock.
//
// want: data-race
package datarace

import (
	"sync"
	"testing"
)

func TestSubject(t *testing.T) {
	var seen bool
	var wg sync.WaitGroup
	wg.Go(func() { seen = true })
	wg.Go(func() { seen = true })
	wg.Wait()
	if !seen {
		t.Error("not seen")
	}
}
