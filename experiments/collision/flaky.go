package collision

import (
	"path/filepath"

	"github.com/flakelab/flakelab/experiments/spec"
)

// Every test uses the same name.
func flaky(t *spec.T) {
	inParallel(t, func() string {
		return filepath.Join(t.Dir, "report")
	})
}
