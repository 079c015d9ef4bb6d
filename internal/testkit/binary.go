package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// RunWithFlakelab is a TestMain that first builds flakelab and puts it on PATH.
// The real binary is used, because a test binary built with -race would trip
// over the laboratory's deliberate race.
func RunWithFlakelab(m *testing.M) int {
	dir, err := os.MkdirTemp("", "flakelab-bin")
	if err != nil {
		fmt.Println(err)
		return 2
	}
	defer os.RemoveAll(dir)
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", dir, "github.com/flakelab/flakelab/cmd/flakelab")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Printf("building flakelab: %v\n%s", err, output)
		return 2
	}
	_ = os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return m.Run()
}

// CollectGarbageRarely is for a TestMain whose time goes to short runs of the go command.
func CollectGarbageRarely() { _ = os.Setenv("GOGC", "400") }
