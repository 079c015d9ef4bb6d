// A random token loses its leading zeros.
//
// want: random
package token

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func token() string {
	return fmt.Sprintf("%x", rand.IntN(1<<16))
}

func TestSubject(t *testing.T) {
	if got := token(); len(got) < 3 {
		t.Errorf("token %q is too short", got)
	}
}
