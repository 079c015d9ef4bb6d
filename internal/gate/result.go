package gate

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
)

// Verdict is what became of a test.
type Verdict string

// The verdicts.
const (
	Passed      Verdict = "passed"
	Failed      Verdict = "failed"
	Flaky       Verdict = "flaky"
	Skipped     Verdict = "skipped"
	Quarantined Verdict = "quarantined"
)

// PackageTest is the name under which a failure outside any test is reported.
const PackageTest = "(package)"

// Test is one top-level test and all its attempts.
type Test struct {
	Package  string  `json:"package"`
	Test     string  `json:"test"`
	Verdict  Verdict `json:"verdict"`
	Attempts int     `json:"attempts"`
	Failures int     `json:"failures"`
	// Allowed is set on a flaky test that does not fail the job.
	Allowed bool      `json:"allowed,omitempty"`
	Why     string    `json:"why,omitempty"` // what the attempts alone do not say
	Where   string    `json:"where,omitempty"`
	Hunt    []string  `json:"hunt,omitempty"` // the command that looks into a flaky test
	History []Attempt `json:"history,omitempty"`

	limit int
	// final is set when no further attempt could clear the test.
	final bool
	// mustPass holds the subtests that have failed, which a retry has to run.
	mustPass []string
}

// Attempt is one process's run of a test. With -count or -cpu it fails if any
// of its repeats does.
type Attempt struct {
	Result  string  `json:"result"` // pass, fail or skip
	Seconds float64 `json:"seconds"`
	Output  string  `json:"output,omitempty"`
	// Alone is set on a retry without the package's other tests.
	Alone bool `json:"alone,omitempty"`
	// Company is set if it ran only beside another test's retry.
	Company bool `json:"company,omitempty"`
	crashed bool
	// ranNoSubtest is set on a pass that tested nothing; see gotest.Attempt.RanNoSubtest.
	ranNoSubtest bool
}

func (t *Test) last() Attempt {
	if len(t.History) == 0 {
		return Attempt{}
	}
	return t.History[len(t.History)-1]
}

func (t *Test) wantsRetry() bool {
	return !t.final && t.last().Result == gotest.Fail && len(t.sinceFirstFailure()) < t.limit
}

func (t *Test) sinceFirstFailure() []Attempt {
	return t.History[max(0, slices.IndexFunc(t.History, func(a Attempt) bool { return a.Result == gotest.Fail })):]
}

func (t *Test) never(why string) { t.final, t.Why = true, why }

// decide sets the verdict from all the attempts, never from the last alone. With
// mustEndWell the last has to pass too, so that a TestMain has had a clean run.
func (t *Test) decide(mustEndWell bool) {
	passed := slices.ContainsFunc(t.sinceFirstFailure(), func(a Attempt) bool { return a.Result == gotest.Pass })
	t.Attempts = len(t.History)
	for _, a := range t.History {
		if a.Result == gotest.Fail {
			t.Failures++
		}
	}
	switch {
	case t.Verdict == Quarantined:
	case t.final || t.Failures > 0 && !passed || mustEndWell && t.last().Result == gotest.Fail:
		t.Verdict = Failed
	case t.Failures > 0:
		t.Verdict = Flaky
	case passed:
		t.Verdict = Passed
	default:
		t.Verdict = Skipped
	}
	t.Allowed = t.Allowed && t.Verdict == Flaky
}

// Result is a whole job.
type Result struct {
	Format int     `json:"format"`
	Green  bool    `json:"green"`
	Tests  []*Test `json:"tests"`
	// Retried counts the attempts after each test's first.
	Retried int `json:"attempts_retried"`
	// Problems fail the job though they are no test's; Notes do not.
	Problems    []string  `json:"problems,omitempty"`
	Notes       []string  `json:"notes,omitempty"`
	BuildFailed bool      `json:"build_failed,omitempty"`
	Started     time.Time `json:"started"`
	Seconds     float64   `json:"seconds"`
}

// testsThatRan counts the tests that tested something.
func (r *Result) testsThatRan() (n int) {
	for _, t := range r.Tests {
		switch t.Verdict {
		case Failed, Flaky:
			n++
		case Passed:
			if !t.last().ranNoSubtest {
				n++
			}
		case Skipped, Quarantined:
		}
	}
	return n
}

// Count returns the number of tests with a verdict.
func (r *Result) Count(v Verdict) (n int) {
	for _, t := range r.Tests {
		if t.Verdict == v {
			n++
		}
	}
	return n
}
