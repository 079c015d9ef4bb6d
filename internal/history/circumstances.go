package history

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
)

// circumstances follows one process for what Failures tells of it.
type circumstances struct {
	order   []string
	running map[string]bool
	// atFailure has, by top-level test, the order and the running tests when it failed.
	atFailure map[string]Failure
	shuffle   *int64
	failures  distinct
}

func newCircumstances() *circumstances {
	return &circumstances{running: map[string]bool{}, atFailure: map[string]Failure{}}
}

var (
	shuffleLine = regexp.MustCompile(`(?m)^\s*-test\.shuffle (-?\d+)\s*$`)
	raceCommand = regexp.MustCompile(`(go test|gotestsum|flakelab test|GOFLAGS).*[\s="']-race\b`)
)

func shuffleIn(text string) *int64 {
	if m := shuffleLine.FindStringSubmatch(text); m != nil {
		if seed, err := strconv.ParseInt(m[1], 10, 64); err == nil {
			return &seed
		}
	}
	return nil
}

func (c *circumstances) take(e gotest.Event) {
	c.shuffle = cmp.Or(shuffleIn(e.Output), c.shuffle)
	if e.Test == "" || strings.Contains(e.Test, "/") {
		return
	}
	const longestOrder = 100_000
	switch e.Action {
	case "run":
		if len(c.order) < longestOrder {
			c.order = append(c.order, e.Test)
		}
		c.running[e.Test] = true
	case "cont", gotest.StillRunning:
		c.running[e.Test] = true
	case gotest.Fail:
		c.atFailure[e.Test] = c.now(e.Test)
		delete(c.running, e.Test)
	case "pause", gotest.Pass, gotest.Skip:
		delete(c.running, e.Test)
	}
}

func (c *circumstances) now(test string) Failure {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(c.running)), func(name string) bool { return name == test })
	return Failure{Order: slices.Clip(c.order), Running: others, Shuffle: c.shuffle}
}

// note keeps a failed attempt.
func (c *circumstances) note(run *gotest.Run, a *gotest.Attempt) {
	f, hasEnded := c.atFailure[a.Root.Test]
	if !hasEnded {
		f = c.now(a.Root.Test)
	}
	f.Test, f.Text, f.Began = a.Test, run.FailureText(a), a.Time
	if f.Order == nil && !f.Began.IsZero() { // without -v, its time is that of its result
		f.Began = f.Began.Add(-time.Duration(a.Elapsed * float64(time.Second)))
	}
	// Without -v, what does not go through testing.T stands before the result.
	if a.Root.Raced && !strings.Contains(f.Text, "WARNING: DATA RACE") {
		f.Text += run.Races()
	} else if a.Output() == "" && !a.Crashed && a.FailedSubtests() == nil {
		f.Text += run.PrintedOutsideTests()
	}
	c.failures.keep(f)
}

// keepFailures adds those of a process that has ended to the list.
func (s *goStream) keepFailures(pkg string, run *packageRun) {
	failures := run.circumstances.failures.all
	switch {
	case run.FailedBuild != "":
		s.failures.unbuilt = append(s.failures.unbuilt, pkg)
		s.failures.met++
	case failures == nil && (run.Result == gotest.Fail || run.Crash() != ""):
		outside := run.circumstances.now("")
		outside.Text = run.OutsideTests()
		failures = append(failures, outside)
	}
	for i := range failures {
		failures[i].Package, failures[i].Race = pkg, s.hasRace
	}
	s.failures.add(failures)
}
