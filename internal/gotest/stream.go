package gotest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/proc"
)

const maxEventLine = 16 << 20

// Before Go 1.24 a failed build was reported as text, even under -json.
var plainBuildFailure = regexp.MustCompile(`^FAIL\s+(\S+) \[(build|setup) failed\]`)

// ReadEvents reads the output of go test -json as CI saves it: other lines may
// come in between, and a line may have a time stamp in front. Each line is
// passed on, with an empty event if it holds none.
func ReadEvents(r io.Reader, handle func(e Event, line []byte)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxEventLine)
	justSaidOK := map[string]bool{}
	for lines.Scan() {
		var e Event
		line := lines.Bytes()
		if start := bytes.IndexByte(line, '{'); start >= 0 && json.Unmarshal(line[start:], &e) != nil {
			e = Event{}
		} else if start < 0 {
			if m := plainBuildFailure.FindSubmatch(line); m != nil {
				e = Event{Action: Fail, Package: string(m[1]), FailedBuild: string(m[1])}
			}
		}
		// If a process exits with status 0 in mid-test, go test files the package's
		// "ok" and its pass under that test, which has not passed.
		if e.Action == Pass && justSaidOK[e.Package] {
			e.Test = ""
		}
		if e.Package != "" {
			justSaidOK[e.Package] = strings.HasPrefix(e.Output, "ok  \t"+e.Package+"\t")
		}
		handle(e, line)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is longer than the limit of %d MiB", maxEventLine>>20)
	}
	return lines.Err()
}

// Test runs go test -json, and passes on its output as ReadEvents does. It
// returns what go wrote to standard error.
func (t Tool) Test(ctx context.Context, packages []string, handle func(e Event, line []byte)) (proc.Exit, string, error) {
	r, w := io.Pipe()
	read := make(chan error)
	go func() {
		err := ReadEvents(r, handle)
		r.Close()
		read <- err
	}()
	stderr := proc.NewExcerpt(outputLimit)
	// With -v as well, results can get lost (golang/go#81599).
	args := slices.Concat([]string{"go", "test", "-json"}, packages, t.Flags.Without("v", "json").Args())
	exit, err := proc.Run(ctx, proc.Command{Args: args, Dir: t.Dir, Env: t.Env, Stdout: w, Stderr: stderr})
	w.Close()
	return exit, stderr.String(), errors.Join(err, <-read)
}
