package maporder

import (
	"strings"

	"github.com/flakelab/flakelab/experiments/spec"
)

// A small map often comes back in the order it was written, but not always.
func flaky(t *spec.T) {
	if got := strings.Join(tags(), ","); got != "a,b,c" {
		t.Errorf("tags are %s", got)
	}
}
