// Package bench compares flakelab with the tools that people use today. Every
// figure is a ratio within one run. Use make bench, on a quiet machine.
package bench

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestMain(m *testing.M) {
	proc.ServeRole()
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() == "" {
		os.Exit(m.Run()) // only the benchmarks need the binary
	}
	os.Exit(testkit.RunWithFlakelab(m))
}

type timing struct {
	seconds float64
	stdout  []byte
	state   *os.ProcessState
}

// timed runs a command that may fail tests or leave a hunt unfinished, but must not
// fail to do its job.
func timed(b *testing.B, dir string, args ...string) timing {
	b.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	start := time.Now()
	stdout, err := cmd.Output()
	if code := cmd.ProcessState.ExitCode(); err != nil && code != 1 && code != 3 {
		b.Fatalf("%v: %v\n%s%s", args, err, stdout, &stderr)
	}
	return timing{time.Since(start).Seconds(), stdout, cmd.ProcessState}
}
