// Package trial holds the data that the parts of a hunt exchange: the plan for
// one run of a test binary, its outcome, and the signature of a failure.
package trial

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/loadgen"
)

// Plan is everything that decides one run of a test binary.
type Plan struct {
	// Tests are top-level tests, in the order in which they run, or one subtest.
	// With none, the process only starts and ends.
	Tests []string
	// Repeats is how often the tests run in the process. Zero means once.
	Repeats int
	Setting

	// Instrumented chooses the build with delay points, which probes need, and so
	// does any order but that of the source.
	Instrumented bool
	inject.Probes

	// Home runs the tests in the copy of the checkout in which they were built,
	// which only one run can use at a time. Other runs get a copy each.
	Home bool
	// SharedTemp leaves the run the user's temporary folder.
	SharedTemp bool

	// Limit is the time after which the run counts as hung.
	Limit time.Duration
	// NoDeadline turns off -timeout, whose timer keeps Go from seeing a deadlock.
	NoDeadline bool
}

// Setting is what surrounds a test process. Its zero value changes nothing.
type Setting struct {
	GOMAXPROCS int          `json:"gomaxprocs,omitempty"`
	Load       loadgen.Load `json:"load,omitzero"`
	GCPercent  int          `json:"gc_percent,omitempty"`
	Zone       string       `json:"time_zone,omitempty"`
	Race       bool         `json:"race,omitempty"`
	// BeforeSecond starts the process this long before a whole second, on the real
	// clock. Only recipes of format 1 have it.
	BeforeSecond Duration `json:"start_before_second,omitempty"`
}

// Build names one of the test binaries of a package.
type Build struct{ Instrumented, Race bool }

// Alone returns the plan that runs one test or subtest, undisturbed.
func Alone(test string) Plan { return Plan{Tests: []string{test}} }

// TopLevel returns the test function that a subtest belongs to.
func TopLevel(name string) string {
	test, _, _ := strings.Cut(name, "/")
	return test
}

// Build returns the binary that the plan runs.
func (p Plan) Build() Build { return Build{p.Instrumented, p.Race} }

// Passes returns how often each test runs.
func (p Plan) Passes() int { return max(1, p.Repeats) }

// IsUndisturbed reports whether there is no setting, and nothing is held or decided.
func (p Plan) IsUndisturbed() bool { return p.Setting == Setting{} && !p.IsSteered() }

// IsSteered reports whether there is a hold, a choice or a set clock.
func (p Plan) IsSteered() bool { return p.Holds != nil || len(p.Choices) > 0 || p.Clock.IsSet() }

// Choosing returns the plan with one value for every source of some kinds of chance.
func (p Plan) Choosing(value int, kinds ...inject.Chance) Plan {
	// A select that always went one way could keep a loop from ever ending.
	const mostSelects = 32
	return p.With(func(p *Plan) {
		p.Instrumented = true
		for _, kind := range kinds {
			choice := inject.Choice{Source: inject.Source{Kind: kind, Point: inject.NoPoint}, First: 1, Last: inject.MaxHit, Value: value}
			if kind == inject.Select {
				choice.Last = mostSelects
			}
			p.Choices = append(p.Choices, choice)
		}
	})
}

// Skipping returns the plan with its idle time skipped, wherever that can be done.
func (p Plan) Skipping() Plan {
	p.Instrumented, p.SkipIdle = true, true
	return p
}

// OnRealClock returns the plan with no time skipped.
func (p Plan) OnRealClock() Plan {
	p.SkipIdle = false
	return p
}

// Traced returns the plan with a trace.
func (p Plan) Traced() Plan {
	p.Instrumented, p.Trace = true, true
	return p
}

// IsAlone reports whether one test runs, once and undisturbed.
func (p Plan) IsAlone() bool { return len(p.Tests) == 1 && p.Repeats < 2 && p.IsUndisturbed() }

// Runs reports whether the plan runs a top-level test, or part of it.
func (p Plan) Runs(test string) bool {
	return slices.ContainsFunc(p.Tests, func(name string) bool { return TopLevel(name) == test })
}

// Others returns the tests that run beside a top-level test.
func (p Plan) Others(test string) []string {
	return slices.DeleteFunc(slices.Clone(p.Tests), func(name string) bool { return TopLevel(name) == test })
}

// Key is equal for plans that put the tests in the same condition.
func (p Plan) Key() uint64 {
	hash := fnv.New64a()
	fmt.Fprint(hash, p.Tests, p.Passes(), p.Setting, p.Instrumented, p.Holds, p.Choices, p.Clock)
	return hash.Sum64()
}

// With returns a changed copy.
func (p Plan) With(change func(*Plan)) Plan {
	p.Tests, p.Holds, p.Choices = slices.Clone(p.Tests), slices.Clone(p.Holds), slices.Clone(p.Choices)
	change(&p)
	return p
}

// Words describes what is set.
func (s Setting) Words() (words []string) {
	say := func(isSet bool, format string, args ...any) {
		if isSet {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	say(s.GOMAXPROCS > 0, "GOMAXPROCS=%d", s.GOMAXPROCS)
	say(s.Load.Kind != "", "the load %s", s.Load)
	say(s.GCPercent > 0, "GOGC=%d", s.GCPercent)
	say(s.Zone != "", "TZ=%s", s.Zone)
	say(s.Race, "the race detector")
	say(s.BeforeSecond > 0, "a start %v before a whole second", s.BeforeSecond)
	return words
}

// Listed spells names, or the first few of many.
func Listed(names []string) string {
	const shown = 4
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown-1], ", "), len(names)-shown+1)
	}
	return strings.Join(names, ", ")
}
