package hunt

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/history"
	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/logged"
	"github.com/flakelab/flakelab/internal/hunt/runner"
	"github.com/flakelab/flakelab/internal/hunt/search"
	"github.com/flakelab/flakelab/internal/hunt/symptom"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Reproduction is the hunt of the failures in a log.
type Reproduction struct {
	Logged []*Sought `json:"logged"`
	*search.Result
}

// HasBrokenTest reports whether one fails every time here.
func (r *Reproduction) HasBrokenTest() bool {
	return slices.ContainsFunc(r.Logged, func(s *Sought) bool { return s.IsBroken })
}

// From hunts failures that a log shows, and no others. A subtest is first hunted alone,
// and then if need be with the rest of its test.
func From(ctx context.Context, o Options, failures []history.Failure) (*Reproduction, error) {
	tool, err := toolInCheckout(ctx, o.Tests)
	if err != nil {
		return nil, err
	}
	located, err := logged.Locate(ctx, tool, o.Tests.Packages, failures)
	if err != nil {
		return nil, err
	}
	r := &Reproduction{Result: search.Empty(o.Search)}
	r.IsMatched = true
	for _, f := range located {
		r.Logged = append(r.Logged, &Sought{Package: f.Package, Test: f.Test, Message: f.Symptom.String(), Verdict: NotReproduced, Obstacle: f.Obstacle, logged: f})
	}
	o.Warn = eachOnce(o.warn)
	sought := slices.DeleteFunc(slices.Clone(r.Logged), func(s *Sought) bool { return s.Obstacle != "" })
	if slices.ContainsFunc(sought, (*Sought).isSubtest) {
		first := o
		first.Search.Budget /= 2
		if err = r.hunt(ctx, first, sought, true); len(r.Tests) == 0 {
			return nil, err
		}
		sought = r.reopen(sought)
		o.Search.Budget = max(o.Search.Budget-time.Duration(r.Seconds*float64(time.Second)), time.Second)
	}
	if len(sought) > 0 && ctx.Err() == nil {
		if err = errors.Join(err, r.hunt(ctx, o, sought, false)); len(r.Tests) == 0 {
			return nil, err
		}
	}
	err = errors.Join(err, saveRecipes(r.Result, o.Out))
	for _, s := range r.Logged {
		r.conclude(s)
	}
	return r, err
}

// reopen returns what is still to be hunted with whole tests. A subtest that fails whenever
// it runs alone may only lack its siblings, so that is forgotten.
func (r *Reproduction) reopen(sought []*Sought) (again []*Sought) {
	for _, s := range sought {
		found, _ := r.findingFor(s)
		if found != nil && (found.Cause != diagnose.Always || !s.isSubtest()) {
			continue
		}
		again = append(again, s)
		s.isRenamed = slices.ContainsFunc(r.Tests, func(t search.Coverage) bool { return s.isOf(t.Package, t.Test) && t.State == search.Skipped })
		s.hasPassed = !s.isRenamed && slices.ContainsFunc(r.Tests, func(t search.Coverage) bool { return s.isOf(t.Package, t.Test) && !t.NeverPassed })
		r.Forget(s.isOf, found)
	}
	return again
}

func (r *Reproduction) hunt(ctx context.Context, o Options, sought []*Sought, narrowsToSubtests bool) error {
	o.Tests = testsFor(sought, o.Tests, narrowsToSubtests)
	w, err := runner.Open(ctx, o.Tests)
	if err != nil {
		return err
	}
	defer w.Close()
	o.warnOfFlags(w, nil)
	o.warnOfOtherTests(w)
	packages := narrowed(w.Packages, func(p *trial.Package, test string) bool {
		return slices.ContainsFunc(sought, func(s *Sought) bool { return s.isOf(p.ImportPath, test) })
	})
	o.Search.Strategies, o.Search.Clues = search.StrategiesWithClues(), cluesOf(sought, packages)
	o.Search.Progress = progressAfter(r.Seconds, o.Search)
	// If the log leaves open which test it was, the first to show the failure will do.
	o.Search.StopAtFirst = len(sought) == 1 && len(sought[0].logged.Candidates) > 1
	o.Search.Match = func(pkg string, f trial.Failure) bool {
		return slices.ContainsFunc(sought, func(s *Sought) bool { return s.compare(pkg, f) != symptom.Different })
	}
	result, err := search.Search(ctx, poolsFor(packages, w), o.Search)
	o.complete(result, w)
	r.Result = search.Merge(r.Result, result)
	return err
}

// testsFor chooses by names that today's code has. Only that of a subtest comes from the
// log, and it is quoted.
func testsFor(sought []*Sought, tests runner.Options, narrowsToSubtests bool) runner.Options {
	var packages, names []string
	for _, s := range sought {
		for _, c := range s.logged.Candidates {
			packages = append(packages, c.Package)
			if narrowsToSubtests && s.isSubtest() {
				names = append(names, gotest.AsReported(s.Test))
			} else {
				names = append(names, c.Test)
			}
		}
		if s.logged.Symptom.Kind == trial.Race {
			tests.Flags = tests.Flags.With("race", "true")
		}
	}
	slices.Sort(names) // the first alternative decides, so a test goes before its subtests
	var patterns []string
	for _, name := range slices.Compact(names) {
		patterns = append(patterns, gotest.Exactly(name))
	}
	tests.Packages = slices.Compact(slices.Sorted(slices.Values(packages)))
	tests.Flags = tests.Flags.With("run", strings.Join(patterns, "|"))
	return tests
}

// cluesOf keeps only the tests that exist and may run, each once.
func cluesOf(sought []*Sought, packages []*trial.Package) map[string][]search.Clue {
	clues := map[string][]search.Clue{}
	for _, p := range packages {
		existing := func(names []string) (kept []string) {
			isLeft := map[string]bool{}
			for _, name := range p.Tests {
				isLeft[name] = true
			}
			for _, name := range names {
				if isLeft[name] {
					kept, isLeft[name] = append(kept, name), false
				}
			}
			return kept
		}
		for _, s := range sought {
			for _, c := range s.logged.Candidates {
				if c.Package == p.ImportPath {
					c.Order = existing(c.Order)
					c.Running = existing(slices.DeleteFunc(slices.Clone(c.Running), func(name string) bool { return name == c.Test }))
					clues[c.Package] = append(clues[c.Package], c.Clue)
				}
			}
		}
	}
	return clues
}

// findingFor returns the one that is most like a failure of the log, or nil.
func (r *Reproduction) findingFor(s *Sought) (found *diagnose.Finding, best symptom.Likeness) {
	for _, f := range r.AllFindings() {
		if likeness := s.compare(f.Package, f.Failed); likeness > best {
			found, best = f, likeness
		}
	}
	return found, best
}

func (r *Reproduction) conclude(s *Sought) {
	if f, likeness := r.findingFor(s); f != nil {
		s.Verdict, s.Finding, s.Recipe, s.IsBroken = Reproduced, f, f.Recipe, f.Cause == diagnose.Always
		s.Package, s.Test = f.Package, f.Name()
		if likeness == symptom.Perhaps {
			s.Verdict = Uncertain
		}
	}
	hasFailed := false
	for _, other := range r.Others {
		// A test can fail every time in another subtest.
		hasFailed = hasFailed || other.Package == s.Package && trial.Within(other.Name(), s.Test)
		if text := other.String(); s.isOf(other.Package, other.Test) && !slices.Contains(s.Saw, text) {
			s.Saw = append(s.Saw, text)
		}
	}
	neverPassed := func(t search.Coverage) bool { return s.isOf(t.Package, t.Test) && t.NeverPassed }
	if s.Finding == nil && hasFailed {
		s.IsBroken = slices.ContainsFunc(r.Tests, neverPassed) && !s.hasPassed
	}
}
