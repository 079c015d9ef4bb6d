// The test is simply wrong.
//
// want: always
package broken

import (
	"strings"
	"testing"
)

func TestSubject(t *testing.T) {
	if got := strings.ToUpper("a"); got != "a" {
		t.Errorf("got %s", got)
	}
}
