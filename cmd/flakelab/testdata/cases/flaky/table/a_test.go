// Right answer: timing, in the subtest TestJobs/first_error, with a margin of about
// 10 ms. A hunt of the whole package should find it as surely as one of that subtest.
package table

import (
	"fmt"
	"sync"
	"testing"
	"time"
)

type group struct {
	wg    sync.WaitGroup
	mu    sync.Mutex
	first string
}

func (g *group) start(job func() string) {
	g.wg.Go(func() {
		result := job()
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.first == "" {
			g.first = result
		}
	})
}

func TestJobs(t *testing.T) {
	plain := func(t *testing.T) {
		var g group
		for range 5 {
			g.start(after(5*time.Millisecond, "done"))
		}
		if g.wg.Wait(); g.first != "done" {
			t.Fatal("no result")
		}
	}
	for i := range 4 {
		t.Run(fmt.Sprint("before ", i), plain)
	}
	t.Run("first error", func(t *testing.T) {
		var g group
		jobs := []time.Duration{0, 10 * time.Millisecond}
		for i, wait := range jobs {
			g.start(after(wait, fmt.Sprint("job ", i)))
		}
		if g.wg.Wait(); g.first != "job 0" {
			t.Fatalf("%s came first", g.first)
		}
	})
	for i := range 4 {
		t.Run(fmt.Sprint("after ", i), plain)
	}
}

func after(wait time.Duration, result string) func() string {
	return func() string { time.Sleep(wait); return result }
}
