// Right answer: each TestUses… fails after TestChanges, for one shared thing. The
// report should name that thing and the line that changed it, and nothing else.
package shared

import (
	"net"
	"os"
	"path/filepath"
	"testing"
)

var (
	limits = map[string]int{"size": 1}
	calls  int
	socket = filepath.Join(os.TempDir(), "s")
)

func TestUsesVariable(t *testing.T) {
	if limits["size"] != 1 {
		t.Fatal("the limit has changed")
	}
}

func TestUsesEnvironment(t *testing.T) {
	if os.Getenv("SHARED_MODE") != "" {
		t.Fatal("a mode is set")
	}
}

func TestUsesFile(t *testing.T) {
	if _, err := os.Stat(filepath.Join(os.TempDir(), "lock")); err == nil {
		t.Fatal("it is locked")
	}
}

func TestUsesDirectory(t *testing.T) {
	if _, err := os.Stat("x_test.go"); err != nil {
		t.Fatal("the source is not here")
	}
}

func TestUsesPort(t *testing.T) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal("the address is taken")
	}
	listener.Close()
}

func TestChanges(t *testing.T) {
	calls++
	limits["size"] = 2
	os.Setenv("SHARED_MODE", "strict")
	os.WriteFile(filepath.Join(os.TempDir(), "lock"), nil, 0o600)
	os.Chdir("..")
	net.Listen("unix", socket)
}
