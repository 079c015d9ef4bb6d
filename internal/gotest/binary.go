package gotest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/proc"
)

// backstop is how long after its own -timeout a test binary is ended from
// outside. Its own does not cover init and TestMain.
const backstop = 3 * time.Second

// Binary is a built test binary.
type Binary struct {
	path, dir, root string
}

// Build builds a package's tests into dir, which it also uses for scratch.
func (t Tool) Build(ctx context.Context, p Package, dir string) (Binary, error) {
	// The suffix is needed on Windows and harmless elsewhere.
	b := Binary{filepath.Join(dir, "pkg.test.exe"), p.Dir, t.root}
	if filepath.Separator == '/' {
		b.path = filepath.Join(dir, p.Name+".test")
	}
	flags := t.Flags
	if !flags.On("ldflags") {
		flags = flags.With("ldflags", "-s -w") // as go test links, and faster
	}
	t.Env = append(slices.Clip(t.Env), "GOTMPDIR="+dir)
	if _, err := t.Go(ctx, slices.Concat([]string{"test", "-c", "-vet=off", "-o", b.path}, flags.BuildArgs(), []string{p.ImportPath})...); err != nil {
		return b, fmt.Errorf("building the tests of %s: %w", p.ImportPath, err)
	}
	return b, nil
}

// Command returns the command that runs the binary as go test would, and the
// run that its output fills. Call Close on the run when the command has ended.
func (b Binary) Command(flags Flags, timeout time.Duration) (proc.Command, *Run) {
	run := new(Run)
	run.framing = &framing{emit: run.Add}
	// A later -test.v would turn the framing off (golang/go#81599).
	flags = flags.Without("v").With("timeout", timeout.String())
	return proc.Command{
		Args: slices.Concat(splitQuoted(flags.Value("exec")), []string{b.path, "-test.paniconexit0", "-test.v=test2json"}, flags.binaryArgs()),
		Dir:  b.dir,
		Env: []string{
			"PATH=" + filepath.Join(b.root, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
			"GORACE=atexit_sleep_ms=0 " + os.Getenv("GORACE"), // or every clean run takes a second
		},
		Stdout: run.framing, Timeout: timeout + backstop, Dump: true,
	}, run
}
