package p

import (
	"os"
	"testing"
)

func TestPanicWithNil(t *testing.T) {
	defer func() {
		if recover() != nil || os.Getenv("GODEBUG") != "" {
			t.Error("not as under Go 1.20")
		}
	}()
	panic(nil)
}
