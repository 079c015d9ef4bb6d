package hunt

import (
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/logged"
	"github.com/flakelab/flakelab/internal/hunt/symptom"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Verdict says what became of a failure in a log.
type Verdict string

// The verdicts.
const (
	Reproduced Verdict = "reproduced"
	// Uncertain is for a failure that the log says too little to tell from another.
	Uncertain     Verdict = "uncertain"
	NotReproduced Verdict = "not-reproduced"
)

// Sought is a failure in a log.
type Sought struct {
	// Package and Test are empty if they could not be told.
	Package string  `json:"package"`
	Test    string  `json:"test"`
	Message string  `json:"message"`
	Verdict Verdict `json:"verdict"`
	// IsBroken is set if the test fails every time here, in this way or another.
	IsBroken bool `json:"broken,omitempty"`
	// Obstacle says why it was not hunted.
	Obstacle string `json:"obstacle,omitempty"`
	// Saw has the other ways in which the test failed.
	Saw     []string          `json:"saw,omitempty"`
	Recipe  string            `json:"recipe,omitempty"`
	Finding *diagnose.Finding `json:"-"`

	logged *logged.Failure
	// isRenamed is set if no subtest has its name, which may hold a port or a time.
	isRenamed bool
	// hasPassed is set if a subtest has, without its siblings.
	hasPassed bool
}

func (s *Sought) isSubtest() bool { return strings.Contains(s.Test, "/") }

func (s *Sought) isOf(pkg, test string) bool {
	return slices.ContainsFunc(s.logged.Candidates, func(c logged.Candidate) bool { return c.Package == pkg && c.Test == test })
}

func (s *Sought) compare(pkg string, f trial.Failure) symptom.Likeness {
	// What ends a process cannot always be laid to one subtest.
	isItsSubtest := !s.isSubtest() || trial.Within(f.Name(), s.Test) || f.Kind != trial.Assertion && trial.Within(s.Test, f.Name()) ||
		s.isRenamed && trial.DiffersOnlyInNumbers(f.Name(), s.Test)
	if !s.isOf(pkg, f.Test) || !isItsSubtest {
		return symptom.Different
	}
	return s.logged.Symptom.Compare(f)
}
