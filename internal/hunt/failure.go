package hunt

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/signature"
)

type failureKind int

const (
	assertion failureKind = iota
	crash
	hang
	race
)

// failure is one top-level test failing in one run.
type failure struct {
	test, innermost string
	kind            failureKind
	text            string
	iteration       int // counted from 1
	// outside is set if no test had failed, and the last one stands for the run.
	outside bool
}

// failuresOf returns each test's first failure in a run.
func failuresOf(o outcome) (failures []failure) {
	iterations, failed := map[string]int{}, map[string]bool{}
	last := failure{test: o.tests[0], iteration: 1}
	for _, a := range o.run.Attempts {
		if a.Root != a {
			continue
		}
		iterations[a.Test]++
		last = failure{test: a.Test, innermost: a.Innermost(), iteration: iterations[a.Test]}
		if a.Result == gotest.Fail && !failed[a.Test] {
			failed[a.Test] = true
			failures = append(failures, last.describe(o, o.run.FailureText(a), a.Crashed))
		}
	}
	// TestMain, a leak check or a stray goroutine can fail a run in which no
	// test failed.
	if failures == nil && !o.exit.OK() {
		last.outside = true
		failures = append(failures, last.describe(o, o.run.OutsideTests(), true))
	}
	// The test that is running at a time-out may not be the one that used the time.
	return slices.DeleteFunc(failures, func(f failure) bool {
		var inOthers float64
		for _, a := range o.run.Attempts {
			if a.Root == a && a.Test != f.test && f.kind == hang {
				inOthers += a.Elapsed
			}
		}
		return inOthers > o.exit.Wall.Seconds()/2
	})
}

// notStarted returns the tests that a crash or a hang kept from running.
func (o outcome) notStarted() (rest []string) {
	ended := map[string]bool{}
	for _, a := range o.run.Attempts {
		ended[a.Test] = a.Result != "" && !a.Crashed
	}
	for _, f := range o.failures {
		ended[f.test] = true
	}
	for _, name := range o.tests {
		if !ended[name] && !o.exit.OK() {
			rest = append(rest, name)
		}
	}
	return rest
}

func (o outcome) timedOut() bool {
	return o.exit.TimedOut || strings.HasPrefix(o.run.Crash(), "panic: test timed out")
}

func (f failure) describe(o outcome, text string, died bool) failure {
	f.text = text
	switch {
	case died && o.timedOut():
		f.kind = hang
	case o.run.Races() != "" && (died || strings.Contains(text, "race detected")):
		f.kind = race
		if !strings.Contains(text, "WARNING: DATA RACE") {
			f.text += o.run.Races()
		}
	case died:
		f.kind = crash
		if o.run.Crash() == "" {
			f.text += fmt.Sprintf("[the process ended with %s]\n", o.exit.Status)
		}
	}
	return f
}

// loggedAt returns the "file:line" of each line written through testing.T.
func loggedAt(text string) (places []string) {
	for _, m := range signature.Logged.FindAllStringSubmatch(text, -1) {
		places = append(places, m[1]+":"+m[2])
	}
	return places
}

// assertedAt returns the "file:line" that failed the test. The output does not
// tell t.Error from t.Log, so it is the first place not known to be harmless:
// one that a passing run has printed, or whose source calls Log.
func (f failure) assertedAt(harmless map[string]bool) string {
	places := loggedAt(f.text)
	if i := slices.IndexFunc(places, func(p string) bool { return !harmless[p] }); i >= 0 {
		return places[i]
	} else if places == nil {
		return ""
	}
	return places[len(places)-1]
}

// signature is equal for failures that are the same one.
func (f failure) signature(harmless map[string]bool) string {
	switch f.kind {
	case hang:
		return "hang"
	case race:
		return "data race"
	case crash:
		return "crash " + signature.Of(f.text)
	default:
		return "at " + f.assertedAt(harmless)
	}
}

var stackFrame = regexp.MustCompile(`(?m)^\s+(\S.*\.go):(\d+)(?: \+0x[0-9a-f]+.*)?$`)

// ownFrames returns the "path:line" of each stack frame in the user's module.
func (s *subject) ownFrames(text string) (frames []string) {
	for _, m := range stackFrame.FindAllStringSubmatch(text, -1) {
		path := filepath.FromSlash(m[1])
		if rest, trimmed := strings.CutPrefix(m[1], s.pkg.Module.Path+"/"); trimmed {
			path = filepath.Join(s.pkg.Module.Dir, rest)
		}
		rel, err := filepath.Rel(s.pkg.Module.Dir, path)
		if _, missing := os.Stat(path); err == nil && missing == nil && filepath.IsLocal(rel) && !strings.HasPrefix(rel, "vendor") {
			frames = append(frames, gotest.Shown(path)+":"+m[2])
		}
	}
	return frames
}

// whereItFailed returns the line that a failure points at, or else its test's.
func (s *subject) whereItFailed(f failure, harmless map[string]bool) string {
	if frames := s.ownFrames(f.text); f.kind != assertion && frames != nil {
		return frames[0]
	}
	if name, line, found := strings.Cut(f.assertedAt(harmless), ".go:"); found {
		path := filepath.Join(s.pkg.Dir, filepath.Base(name)+".go")
		if _, err := os.Stat(path); err == nil {
			return gotest.Shown(path) + ":" + line
		}
	}
	at := s.funcs[max(0, slices.IndexFunc(s.funcs, func(fn gotest.Func) bool { return fn.Name == f.test }))].Pos
	return fmt.Sprintf("%s:%d", gotest.Shown(at.Filename), at.Line)
}

var goroutineHead = regexp.MustCompile(`^goroutine \d+ .*?\[([^\],]*)`)

// stuck reports whether a dump has goroutines in the user's code, all of which
// wait for something other than the CPU or the clock.
func (s *subject) stuck(f failure) bool {
	blocked := false
	for block := range strings.SplitSeq(f.text, "\n\n") {
		if head := goroutineHead.FindStringSubmatch(block); head != nil && s.ownFrames(block) != nil {
			if blocked = !slices.Contains([]string{"running", "runnable", "sleep", "syscall"}, head[1]); !blocked {
				break
			}
		}
	}
	return blocked
}

// brief is the failure in a few lines. Of a stack dump it keeps what each
// goroutine was doing in the user's code.
func (s *subject) brief(f failure) string {
	var lines []string
	for block := range strings.SplitSeq(f.text, "\n\n") {
		frames := s.ownFrames(block)
		switch head := goroutineHead.FindStringSubmatch(block); {
		case head != nil && frames != nil:
			lines = append(lines, fmt.Sprintf("goroutine [%s] at %s", head[1], frames[0]))
		case f.kind == race && frames != nil:
			for line := range strings.Lines(block) {
				if access, _, found := strings.Cut(line, " at 0x"); found {
					lines = append(lines, "data race: "+strings.ToLower(access)+" at "+frames[0])
				}
			}
		case head == nil && (f.kind != race || lines == nil):
			lines = append(lines, block)
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), s.pkg.Module.Dir+string(filepath.Separator), "")
}
