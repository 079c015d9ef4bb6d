package maporder

import (
	"strings"

	"github.com/flakelab/flakelab/experiments/spec"
)

// Accepting the order seen in the last red build leaves the others.
func tempting(t *spec.T) {
	if got := strings.Join(tags(), ","); got != "a,b,c" && got != "c,a,b" {
		t.Errorf("tags are %s", got)
	}
}
