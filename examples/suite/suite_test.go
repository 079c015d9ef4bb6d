// Package suite shows flakelab's directives.
package suite

import (
	"math/rand/v2"
	"testing"
)

func TestStable(t *testing.T) {
	if n := rand.IntN(10); n >= 10 {
		t.Errorf("%d is out of range", n)
	}
}

//flakelab:retry 5
func TestUpload(t *testing.T) {
	if rand.IntN(3) == 0 {
		t.Error("connection reset")
	}
}

//flakelab:quarantine until=2099-01-01 the mock server drops connections
func TestDownload(t *testing.T) {
	if rand.IntN(2) == 0 {
		t.Error("unexpected EOF")
	}
}
