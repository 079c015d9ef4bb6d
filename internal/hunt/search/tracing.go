package search

import (
	"maps"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

func tracing(tests ...string) trial.Plan {
	return trial.Plan{Tests: tests, Instrumented: true, Probes: inject.Probes{Trace: true}}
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
		v.startUpHits = map[int]int{}
		maps.Copy(v.startUpHits, o.Hits)
	}
}

func (v *survey) traceTimedTests() {
	cannotTrace := v.s.builds.hasFailed(instrumentedBuild)
	if v.startUpHits == nil && !cannotTrace {
		return
	}
	for _, t := range v.untraced {
		t.hasLanes[EachTest] = true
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
	hits, runs, hasPassed := map[int]int{}, 0, false
	l := v.tracingAccount().addLane([]*test{t}, tracing(name))
	l.then = func(o trial.Outcome) {
		v.s.cases.observe(o)
		runs++
		for point, count := range o.Hits {
			if hits[point] == 0 || o.OK() && !hasPassed {
				hits[point] = count
			}
		}
		hasPassed = hasPassed || o.StatusOf(name) == trial.Passed
		reached := v.reached(hits)
		isScheduled := slices.ContainsFunc(reached, beside)
		switch {
		case runs < mostRuns && (!hasPassed || isScheduled && o.Wall < quick):
			l.first = append(l.first, tracing(name))
		case name == t.name:
			v.traced(t, reached)
			if isScheduled {
				v.traceSubtests(t, o.Results[t.name].Subtests)
			}
		case hasPassed: // or else it is searched as part of the whole test
			v.askAbout(t, name, reached)
		}
	}
}

func (v *survey) traced(t *test, reached []Reach) {
	t.pointsReached = len(reached)
	if !slices.ContainsFunc(reached, func(r Reach) bool { return !r.AtStartUp }) {
		t.why = "it reached no delay point"
	}
	v.askAbout(t, t.name, reached)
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

func (v *survey) askAbout(t *test, name string, reached []Reach) {
	known := v.known
	known.Tests, known.Reached = []string{name}, reached
	known.Random.Shuffle(len(reached), func(i, j int) { reached[i], reached[j] = reached[j], reached[i] })
	v.ask(EachTest, []*test{t}, known)
}

func (v *survey) reached(hits map[int]int) (reached []Reach) {
	points := v.s.Points().All
	for _, number := range slices.Sorted(maps.Keys(hits)) {
		r := Reach{Point: &points[number], Number: number, First: v.startUpHits[number] + 1, Last: min(hits[number], inject.MaxHit)}
		if r.First > r.Last {
			r.First, r.AtStartUp = 1, true
		}
		reached = append(reached, r)
	}
	return reached
}
