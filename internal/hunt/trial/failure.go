package trial

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// Kind is the way in which a test fails.
type Kind string

// The kinds of failure.
const (
	Assertion Kind = "assertion"
	Crash     Kind = "crash"
	Hang      Kind = "hang"
	Race      Kind = "race"
)

// Line is a line of the user's source.
type Line struct {
	Path   string
	Number int
}

// String returns "file:line", relative to the working directory.
func (l Line) String() string { return fmt.Sprintf("%s:%d", gotest.Shown(l.Path), l.Number) }

// Signature is equal for failures that are the same one.
type Signature struct {
	Test    string
	Subtest string // the full name of the one that failed, if one did
	Kind    Kind
	// At is the assertion, or else the innermost frame in the user's code.
	At Line
	// Detail tells failures apart where At cannot. It holds no line number of the
	// user's, so it outlasts an edit.
	Detail string
}

// Name returns the full name of what failed.
func (s Signature) Name() string { return cmp.Or(s.Subtest, s.Test) }

// Failure is one test or subtest failing in one run.
type Failure struct {
	Signature
	Text    string // all that it printed, as go test would show it
	Excerpt string // a few lines, the assertion among them
	Message string // one line
	Repeat  int    // in which it failed, counted from 1
	// Outside is set if no test had failed, and the last one stands for the run.
	Outside bool
	// Deadlock is set if Go found every goroutine asleep, which proves a hang.
	Deadlock bool
}

// EndsProcess reports whether the failure keeps later tests from running.
func (f Failure) EndsProcess() bool { return f.Kind == Crash || f.Kind == Hang }

// Find returns the run's failure that has the signature.
func (o Outcome) Find(wanted Signature) (Failure, bool) {
	for _, f := range o.Failures {
		same := f.Signature
		same.Subtest = wanted.Subtest
		if same == wanted && o.StandsFor(f.Name(), wanted.Name()) {
			return f, true
		}
	}
	return Failure{}, false
}

var varyingPart = regexp.MustCompile(`[0-9a-f]*[0-9][0-9a-f]*`)

// StandsFor reports whether a subtest of this run is the wanted one. A name can
// hold a port or a random number, so numbers may differ, but only if the wanted
// name was not in the run and could have been.
func (o Outcome) StandsFor(name, wanted string) bool {
	if name == wanted {
		return true
	}
	ranWholeTest := len(o.Plan.Tests) != 1 || o.Plan.Tests[0] == TopLevel(wanted)
	if !ranWholeTest || TopLevel(name) != TopLevel(wanted) || o.StatusOf(wanted) != Unfinished {
		return false
	}
	return DiffersOnlyInNumbers(name, wanted)
}

// DiffersOnlyInNumbers reports whether two names could be of one subtest.
func DiffersOnlyInNumbers(a, b string) bool {
	return varyingPart.ReplaceAllString(a, "0") == varyingPart.ReplaceAllString(b, "0")
}

// Within reports whether a test is another, or one of its subtests.
func Within(name, parent string) bool {
	return name == parent || strings.HasPrefix(name, parent+"/")
}
