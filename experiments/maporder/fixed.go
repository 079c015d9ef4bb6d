package maporder

import (
	"slices"
	"strings"

	"github.com/flakelab/flakelab/experiments/spec"
)

// The order was never promised, so the test makes its own.
func fixed(t *spec.T) {
	names := tags()
	slices.Sort(names)
	if got := strings.Join(names, ","); got != "a,b,c" {
		t.Errorf("tags are %s", got)
	}
}
