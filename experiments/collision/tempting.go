package collision

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// A time stamp is not unique among tests that start together.
func tempting(t *spec.T) {
	inParallel(t, func() string {
		return filepath.Join(t.Dir, fmt.Sprint("report", time.Now().UnixMilli()))
	})
}
