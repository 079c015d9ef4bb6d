package search

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// State says how far the search of a test has come.
type State string

// The states.
const (
	Found    State = "found"
	Searched State = "searched" // every strategy has had its first turn
	Partial  State = "partial"
	NotRun   State = "not-run"
	Skipped  State = "skipped"
)

// Coverage is the state of one selected test.
type Coverage struct {
	Package string `json:"package"`
	Test    string `json:"test"`
	State   State  `json:"state"`
	// Reason says why it was not searched.
	Reason string `json:"reason,omitempty"`
	// IsSwept is set if only strategies that are not essential still owe it a turn.
	IsSwept bool `json:"-"`
	// NeverPassed is set if it has failed in every run.
	NeverPassed bool `json:"-"`
}

func (s *scheduler) coverageOf(t *test) Coverage {
	c := Coverage{Package: s.ImportPath, Test: t.name, State: Partial, Reason: s.obstacleTo(t)}
	findings := s.cases.findingsOf(t.name)
	hasFinding := len(findings) > 0
	isUrgent := slices.ContainsFunc(findings, func(f *diagnose.Finding) bool { return f.IsUrgent(s.options.Match != nil) })
	c.NeverPassed = !t.hasPassed && len(s.cases.of[t.name]) > 0 && t.stage != untimed
	isSearched := c.Reason == "" && s.survey.hasHadFirstTurns(t, false)
	c.IsSwept = c.Reason == "" && s.survey.hasHadFirstTurns(t, true)
	switch {
	case isUrgent || hasFinding && isSearched:
		c.State, c.Reason = Found, ""
	case isSearched:
		c.State = Searched
	case t.stage == skipped:
		c.State = Skipped
	case t.stage == untimed && !t.hasPassed && len(s.cases.of[t.name]) == 0:
		c.State = NotRun
	case c.Reason == "":
		c.Reason = "the search ended before it had a full turn of " + s.firstUnfinishedStrategy(t)
	}
	return c
}

// obstacleTo returns what keeps a test from being searched, other than turns that it is owed.
func (s *scheduler) obstacleTo(t *test) string {
	switch {
	case s.err != nil && t.stage == untimed:
		return "its package could not be built or started"
	case s.err != nil:
		return "an error ended the search of its package"
	case t.why != "" && !t.wasSearched:
		return t.why
	case slices.ContainsFunc(s.cases.of[t.name], (*candidate).isUnchecked):
		return "it failed, and the search ended before that was checked"
	case slices.ContainsFunc(s.cases.of[t.name], func(c *candidate) bool { return c.unrepeatedHangs() > 1 }):
		return "it seemed to hang more than once, and that could not be brought about again"
	case t.wasSearched:
		return ""
	case t.stage == untimed:
		return "the search ended before it had run to its end"
	case !t.hasPassed:
		return "it never passed"
	case s.Quirks(t.name)&pool.NeedsPlainBuild != 0:
		return "it fails in the build with delay points, so no delay could be tried"
	default:
		return ""
	}
}

func (s *scheduler) firstUnfinishedStrategy(t *test) string {
	for _, a := range s.accounts {
		isOwed := func(l *lane) bool { return l.account == a && !l.hasHadFirstTurn() }
		if a.strategy != nil && (!t.hasLanes[a.Scope] || slices.ContainsFunc(t.lanes, isOwed)) {
			return a.Name
		}
	}
	return s.timing.Name
}

// workLeft returns the price of the first turns that are known and have not run.
func (s *scheduler) workLeft() (left time.Duration) {
	for _, a := range s.accounts {
		for _, l := range a.lanes {
			for _, plan := range l.first {
				left += s.priceOf(plan)
			}
		}
	}
	return left
}

// timeNeeded estimates how long the unfinished first turns would take. A test whose
// points are not known is taken to need as many runs as the others.
func timeNeeded(all []*scheduler, clock *clock) time.Duration {
	var done, left, untracedRuns, longestRun time.Duration
	tracedTests, runs, timedTests, untimedTests := 0, 0, 0, 0
	if !slices.ContainsFunc(all, func(s *scheduler) bool { return s.err == nil && s.isUnfinished() }) {
		return 0
	}
	for _, s := range all {
		if s.err != nil {
			continue
		}
		left += s.workLeft()
		for _, a := range s.accounts {
			done += a.spent
		}
		for _, t := range s.survey.tests {
			switch planned := t.plannedStalls(); {
			case t.wasSearched:
			case t.stage == untimed:
				untimedTests++
			case t.stage != open:
			case planned > 0:
				timedTests, tracedTests, runs = timedTests+1, tracedTests+1, runs+planned
			default:
				timedTests++
				untracedRuns += s.priceOf(trial.Alone(t.name))
			}
			if !s.survey.hasHadFirstTurns(t, false) {
				longestRun = max(longestRun, s.Usual(t.name))
			}
		}
	}
	const usualRuns = 30
	left += untracedRuns * time.Duration(max(runs/max(tracedTests, 1), usualRuns))
	// Prices leave out what flakelab itself costs, and the time that CPUs stand idle.
	overhead := min(max(float64(clock.spent())/float64(max(done, 1)), 1), 3)
	needed := time.Duration(overhead * float64(left))
	needed += (clock.spent() + needed) * time.Duration(untimedTests) / time.Duration(max(timedTests, 1))
	return max(needed, 3*longestRun, time.Second) // a trace, and then two repeats
}

func (t *test) plannedStalls() (runs int) {
	for _, l := range t.lanes {
		if l.account.Scope == EachTest && l.account.strategy != nil {
			runs += l.planned
		}
	}
	return runs
}
