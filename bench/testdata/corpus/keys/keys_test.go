// The keys of a map are compared with a list.
//
// want: random
package keys

import (
	"strings"
	"testing"
)

func keys(m map[string]int) (names []string) {
	for name := range m {
		names = append(names, name)
	}
	return names
}

func TestSubject(t *testing.T) {
	if got := strings.Join(keys(map[string]int{"a": 1, "b": 2}), ","); got != "a,b" {
		t.Errorf("keys are %s", got)
	}
}
