package search

import (
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

func tracing(tests ...string) trial.Plan {
	return trial.Plan{Tests: tests}.Traced().Skipping()
}

// tracingAccount pays for traces: the first strategy that needs them.
func (v *survey) tracingAccount() *account {
	for _, a := range v.s.accounts {
		if a.strategy != nil && a.Scope == EachTest {
			return a
		}
	}
	return v.s.timing
}

// traceStartUp learns which hits come before any test, so that the others can be
// counted from the start of a test.
func (v *survey) traceStartUp() {
	v.tracingAccount().addLane(nil, tracing()).then = func(o trial.Outcome) {
		v.startUp = &o
	}
}

func (v *survey) traceTimedTests() {
	cannotTrace := v.s.builds.hasFailed(instrumentedBuild)
	if v.startUp == nil && !cannotTrace {
		return
	}
	for _, t := range v.untraced {
		t.hasLanes[EachTest], t.hasLanes[AfterOthers] = true, true
		if cannotTrace {
			t.why = "it could not be built with delay points"
		} else {
			v.trace(t, t.name)
		}
	}
	v.untraced = nil
}

// isTraced reports whether no trace is under way, whose stalls should go first.
func (v *survey) isTraced() bool {
	isTracing := func(l *lane) bool { return l.then != nil && !l.hasHadFirstTurn() }
	return v.hasStarted && len(v.untraced) == 0 && !slices.ContainsFunc(v.tracingAccount().lanes, isTracing)
}

// trace learns which points a test or a subtest reaches. It wants a passing run,
// and of a quick test with goroutines several, since each may take another path.
func (v *survey) trace(t *test, name string) {
	const mostRuns, quick = 3, 100 * time.Millisecond
	seen, runs := newTraces(), 0
	l := v.tracingAccount().addLane([]*test{t}, tracing(name))
	l.then = func(o trial.Outcome) {
		v.s.cases.observe(o)
		runs++
		seen.add(o, name)
		known := v.knownFrom(seen, name)
		hasConflicts := slices.ContainsFunc(known.Reached, conflicting)
		switch {
		case runs < mostRuns && (!seen.hasPassed || hasConflicts && o.Wall < quick):
			l.first = append(l.first, tracing(name))
		case name == t.name:
			v.traced(t, known)
			if hasConflicts {
				v.traceSubtests(t, o.Results[t.name].Subtests)
			}
		case seen.hasPassed: // or else it is searched as part of the whole test
			v.ask(EachTest, []*test{t}, known)
		}
	}
}

func (v *survey) knownFrom(seen *traces, name string) Known {
	known, points := v.known, v.s.Points()
	known.Tests, known.IsControlled, known.startUpHits = []string{name}, v.s.IsControlled(), v.startUp.Hits
	known.Reached, known.Library = seen.reached(points, *v.startUp)
	known.Chances = seen.chances(points, *v.startUp)
	for _, reached := range [][]Reach{known.Reached, known.Library} {
		known.Random.Shuffle(len(reached), func(i, j int) { reached[i], reached[j] = reached[j], reached[i] })
	}
	return known
}

func (v *survey) traced(t *test, known Known) {
	t.pointsReached = len(known.Reached)
	if !slices.ContainsFunc(known.Reached, func(r Reach) bool { return !r.AtStartUp }) {
		t.why = "it reached no delay point"
	}
	if known.IsControlled {
		known.Siblings = loggedFirst(v.siblingsOf(t.name), known.cluesOn(t.name))
		v.traceTestsBefore(t, known)
	}
	v.ask(EachTest, []*test{t}, known)
}

// siblingsOf goes by the source, since the tests that are not selected may never have run.
func (v *survey) siblingsOf(test string) []string {
	if v.parallel == nil {
		v.parallel = map[string]bool{}
		for _, p := range v.s.Points().All {
			if strings.HasSuffix(p.Statement, ".Parallel()") && p.Path == v.s.Declared[p.Function].Path {
				v.parallel[p.Function] = true
			}
		}
	}
	var siblings []string
	position := slices.Index(v.s.Tests, test)
	for distance := 1; v.parallel[test] && distance < len(v.s.Tests); distance++ {
		for _, i := range []int{position + distance, position - distance} {
			if i >= 0 && i < len(v.s.Tests) && v.parallel[v.s.Tests[i]] {
				siblings = append(siblings, v.s.Tests[i])
			}
		}
	}
	return siblings
}

// traceTestsBefore learns which goroutines the few tests before one have started.
func (v *survey) traceTestsBefore(t *test, known Known) {
	const most, patience = 2, 3 * time.Second
	position := slices.Index(v.s.Tests, t.name)
	before := slices.DeleteFunc(slices.Clone(v.s.Tests[max(0, position-most):position]), func(name string) bool { return v.fatal[name] })
	for _, a := range v.s.accounts {
		if a.strategy == nil || a.Scope != AfterOthers || len(before) == 0 {
			continue
		}
		// How those tests fail by themselves is not this test's affair.
		l := a.addLane([]*test{t}, tracing(before...).With(func(p *trial.Plan) { p.Limit = patience }))
		l.isExact, l.then = true, func(o trial.Outcome) {
			known.Leftovers = leftoversIn(o.Trace, before)
			v.s.ask(a, []*test{t}, known)
		}
	}
}

// traceSubtests makes each subtest a unit of the search, in which the first hit of
// a point is its own.
func (v *survey) traceSubtests(t *test, subtests []trial.Subtest) {
	for _, subtest := range subtests {
		if subtest.Status == trial.Passed && len(subtests) > 1 {
			v.trace(t, subtest.Name)
		}
	}
}
