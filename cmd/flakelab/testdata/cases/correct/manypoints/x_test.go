// Right answer: verify says "proven"; nothing here can fail. The test is slow and
// passes some forty points several times each, which stands for a quick test through
// a big library. Its runs must go side by side.
package manypoints

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestTally(t *testing.T) {
	var a, b, c, d, e, f, g, h atomic.Int64
	var wg sync.WaitGroup
	for range 4 {
		wg.Add(1)
		go func() {
			defer wg.Done()
			a.Add(1)
			b.Add(1)
			c.Add(1)
			d.Add(1)
			e.Add(1)
			f.Add(1)
			g.Add(1)
			h.Add(1)
			a.Add(2)
			b.Add(2)
			c.Add(2)
			d.Add(2)
			e.Add(2)
			f.Add(2)
			g.Add(2)
			h.Add(2)
			a.Add(3)
			b.Add(3)
			c.Add(3)
			d.Add(3)
			e.Add(3)
			f.Add(3)
			g.Add(3)
			h.Add(3)
			a.Add(4)
			b.Add(4)
			c.Add(4)
			d.Add(4)
			e.Add(4)
			f.Add(4)
			g.Add(4)
			h.Add(4)
			a.Add(5)
			b.Add(5)
			c.Add(5)
			d.Add(5)
			e.Add(5)
			f.Add(5)
			g.Add(5)
			h.Add(5)
		}()
	}
	wg.Wait()
	time.Sleep(300 * time.Millisecond)
	if a.Load() != h.Load() {
		t.Fatal("the tallies differ")
	}
}
