package timing

import (
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

const (
	pages    = 150
	deadline = 40 * time.Millisecond
)

// index reads each page once, which is 15 ms of work in all.
func index(t *spec.T) (indexed map[int]bool, reads int) {
	indexed = map[int]bool{}
	for page := range pages {
		t.Work(100 * time.Microsecond)
		indexed[page] = true
		reads++
	}
	return indexed, reads
}
