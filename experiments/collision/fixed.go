package collision

import (
	"os"

	"github.com/flakelab/flakelab/experiments/spec"
)

// The system hands out a name that nobody else has.
func fixed(t *spec.T) {
	inParallel(t, func() string {
		file, err := os.CreateTemp(t.Dir, "report")
		if t.Broken(err) {
			return ""
		}
		defer file.Close()
		return file.Name()
	})
}
