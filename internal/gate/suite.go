package gate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// cheapSuite is the time, in seconds, below which a package's other tests are
// run again beside a retry even if the job will be red anyway.
const cheapSuite = 0.2

// suite is one package's part in a job.
type suite struct {
	gotest.Package
	funcs    []gotest.Func
	selected []string // by the user's -run and -skip
	tests    []*Test  // those, and the package's own failure if it has one
	byName   map[string]*Test
	// runPattern is the user's -run.
	runPattern gotest.Pattern

	// The next or current process runs want. Only due ones spend an attempt;
	// the rest are company, as they were when the due ones failed.
	want, due []string
	alone     bool
	hasMain   bool
	// beforeAFailure holds the tests that may have had a hand in one.
	beforeAFailure map[string]bool
	stopped        bool // nothing more can be run
}

func (s *suite) test(name string) *Test {
	if s.byName[name] == nil {
		s.byName[name] = &Test{Package: s.ImportPath, Test: name, limit: 1}
		s.tests = append(s.tests, s.byName[name])
	}
	return s.byName[name]
}

func (s *suite) failPackage(why, output string) {
	t := s.test(PackageTest)
	t.History = append(t.History, Attempt{Result: gotest.Fail, Output: output})
	t.never(why)
}

// plan chooses the next process's tests: those that have not run, and retries.
//
// A pass alone is weak evidence, because a test can fail in its suite every time.
// So a retry that could turn the job green runs with every test that began before
// it failed. With a TestMain it runs with all, since a check there, as for leaks,
// is commonly left out after a failure.
func (s *suite) plan(retry bool) {
	s.due, s.want, s.alone = nil, nil, false
	var company, others []string
	var retrying, allowed bool
	var cost float64
	for _, t := range s.tests {
		switch {
		case s.stopped || t.Verdict == Quarantined || t.final:
		case len(t.History) == 0:
			s.due = append(s.due, t.Test)
		case retry && t.wantsRetry():
			s.due, retrying, allowed = append(s.due, t.Test), true, allowed || t.Allowed
		case !t.last().crashed && (s.hasMain || s.beforeAFailure[t.Test]):
			company, cost = append(company, t.Test), cost+t.last().Seconds
		case !t.last().crashed:
			others = append(others, t.Test)
		}
	}
	s.want = s.due
	if s.alone = retrying && !allowed && cost >= cheapSuite; retrying && !s.alone {
		s.want = slices.Concat(s.due, company)
		if min(len(strings.Join(company, "|")), len(strings.Join(others, "|"))) > maxPattern {
			s.want = append(s.want, others...) // neither list would fit on a command line
		}
	}
}

// absorb takes in one process's results.
func (s *suite) absorb(run *gotest.Run) {
	// Under -json every test that ends says so. One that did not has ended the
	// process, even if that was with status 0.
	run.Close(true)
	attempts, subtests := s.attemptsOf(run)
	lastFailure := 0
	for _, a := range run.Attempts {
		if a.Result == gotest.Fail {
			lastFailure = max(lastFailure, a.Started)
		}
	}
	for _, a := range run.Attempts[:lastFailure] {
		s.beforeAFailure[a.Root.Test] = true
	}
	due := setOf(s.due)
	progress, anyFailed, anyCrashed := false, false, false
	for _, name := range topLevel(run) {
		t, a := s.test(name), attempts[name]
		a.Alone, a.Company = s.alone && len(t.History) > 0, !due[name] && len(t.History) > 0
		anyFailed, anyCrashed = anyFailed || a.Result == gotest.Fail, anyCrashed || a.crashed
		// Company counts only when it has news: a test that had passed has failed.
		if t.Verdict == Quarantined || !due[name] && len(t.History) > 0 && (a.Result != gotest.Fail || t.last().Result == gotest.Fail) {
			continue
		}
		progress = true
		t.add(a, subtests[name])
		// This line is there even if GORACE has sent the report to a file.
		if a.Result == gotest.Fail && strings.Contains(a.Output, "race detected during execution of test") {
			t.never("a data race is never retried")
		}
	}
	switch {
	case run.Races() != "" && !slices.ContainsFunc(s.tests, func(t *Test) bool { return t.final && strings.Contains(t.last().Output, "DATA RACE") }):
		s.failPackage("a data race", run.Races())
	case run.Result == gotest.Fail && (!anyFailed || !anyCrashed && strings.Contains(run.Crash(), "\ngoroutine ")):
		s.failPackage("the package failed outside any test", run.OutsideTests())
	}
	// After any failure the process may have ended early, so the rest get another.
	if failed := anyFailed || run.Result == gotest.Fail; !failed || !progress {
		s.giveUpOn(attempts, failed)
	}
}

// giveUpOn settles the due tests that a process left out, though nothing had
// ended it early or another try would fare no better.
func (s *suite) giveUpOn(ran map[string]Attempt, failed bool) {
	for _, name := range s.due {
		t := s.test(name)
		switch _, ok := ran[name]; {
		case ok:
		case len(t.History) > 0:
			t.never("its retry did not run")
		case failed && len(s.want) > len(s.due):
			continue // it gets a process without that company
		default:
			t.History, t.Why = []Attempt{{Result: gotest.Skip}}, "the test binary did not run it"
		}
	}
}

var digits = regexp.MustCompile(`\d{3,}`)

// add records an attempt. A retry clears a failure only if the very subtests
// that failed have now passed, allowing for a port or a time in their names.
func (t *Test) add(a Attempt, subtests []*gotest.Attempt) {
	retry := t.last().Result == gotest.Fail
	t.History = append(t.History, a)
	passed, skipped := map[string]bool{}, map[string]bool{}
	for _, sub := range subtests {
		switch sub.Result {
		case gotest.Pass:
			passed[digits.ReplaceAllString(sub.Test, "")] = true
		case gotest.Skip:
			skipped[sub.Test] = true
		case gotest.Fail:
			if a.Result == gotest.Fail { // a passing test may run one that is meant to fail
				t.mustPass = append(t.mustPass, sub.Test)
			}
		}
	}
	if retry && a.Result == gotest.Skip {
		t.never("its retry was skipped")
	}
	for _, name := range t.mustPass {
		if a.Result == gotest.Pass && (skipped[name] || !passed[digits.ReplaceAllString(name, "")]) {
			t.History[len(t.History)-1].Result = gotest.Skip
			t.never(fmt.Sprintf("its retry did not run %s, which is what failed", name))
		}
	}
}

func (s *suite) attemptsOf(run *gotest.Run) (attempts map[string]Attempt, subtests map[string][]*gotest.Attempt) {
	attempts, subtests = map[string]Attempt{}, map[string][]*gotest.Attempt{}
	for _, a := range run.Attempts {
		if a.Root != a {
			subtests[a.Root.Test] = append(subtests[a.Root.Test], a)
			continue
		} else if a.Result == "" {
			continue // paused when the process ended, so it has not run
		}
		merged := attempts[a.Test]
		merged.Seconds, merged.crashed = merged.Seconds+a.Elapsed, merged.crashed || a.Crashed
		switch {
		case merged.Result == gotest.Fail:
		case a.Result == gotest.Fail:
			merged.Result, merged.Output = a.Result, run.FailureText(a)
		case a.Result == gotest.Pass:
			// One repeat that tested something is enough.
			testedBefore := merged.Result == gotest.Pass && !merged.ranNoSubtest
			merged.ranNoSubtest = !testedBefore && a.RanNoSubtest(s.runPattern)
			merged.Result, merged.Output = a.Result, ""
		case merged.Result == "":
			merged.Result, merged.Output = a.Result, a.Output()
		}
		attempts[a.Test] = merged
	}
	return attempts, subtests
}

// topLevel returns the tests that have a result, each once.
func topLevel(run *gotest.Run) (names []string) {
	seen := map[string]bool{}
	for _, a := range run.Attempts {
		if a.Root == a && a.Result != "" && !seen[a.Test] {
			names, seen[a.Test] = append(names, a.Test), true
		}
	}
	return names
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
