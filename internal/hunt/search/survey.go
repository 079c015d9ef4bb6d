package search

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// test is what the search knows of one selected test.
type test struct {
	name  string
	stage stage
	// why explains a stage of skipped, or something that keeps it from being searched.
	why   string
	lanes []*lane
	// timing is the lane that runs it alone, which has been running since timingSince.
	timing      *lane
	timingSince time.Time
	hasRunAhead bool

	// hasLanes says, by scope, whether the strategies have been asked about it.
	hasLanes      [WholePackage + 1]bool
	pointsReached int
	// undisturbed counts the processes of the plain build in which it ran so.
	undisturbed trial.Count
	hasPassed   bool
	spent       time.Duration // on runs that were only for it
	isFound     bool          // it has urgent findings, and each has a cause
	quirks      pool.Quirk    // that its runs so far have allowed for

	// done has the marks of the plans that it has passed in first turns.
	done map[mark]bool
	// wasSearched is set if an earlier search finished it, and earlier has what that found.
	wasSearched bool
	earlier     []*diagnose.Finding
	// isElsewhere is set if another shard searches it.
	isElsewhere bool
}

// stage is how far a test has come.
type stage int

const (
	untimed stage = iota // it has not yet run to its end
	open
	skipped
	closed  // it fails whenever it runs alone, so there is nothing to search for
	resting // an earlier search has finished it, so it waits for the others
)

// survey runs each test alone to learn its time and its points, and then gives the
// strategies their lanes.
type survey struct {
	s     *scheduler
	known Known
	tests []*test
	named map[string]*test

	hasStarted bool
	// lastTimed is when a test was last seen to end for the first time.
	lastTimed time.Time
	// startUp is the trace of a process with no test in it. It is nil until known.
	startUp *trial.Outcome
	// parallel has the tests that call t.Parallel.
	parallel map[string]bool
	untraced []*test
	// fatal tests end the process whenever they run, and so hide the tests after them.
	fatal          map[string]bool
	closedSubtests map[string]bool
	// slowElsewhere has the tests of other shards that are slow, or not yet known not to be.
	slowElsewhere map[string]bool
	// untimedElsewhere counts the latter.
	untimedElsewhere int
}

func newSurvey(s *scheduler, known Known) *survey {
	v := &survey{s: s, known: known, named: map[string]*test{}, fatal: map[string]bool{}, closedSubtests: map[string]bool{}, slowElsewhere: map[string]bool{}}
	for _, name := range s.Selected {
		v.named[name] = &test{name: name, quirks: s.Quirks(name), done: map[mark]bool{}}
		v.tests = append(v.tests, v.named[name])
	}
	for _, name := range s.Elsewhere {
		v.named[name] = &test{name: name, stage: resting, isElsewhere: true}
	}
	if len(v.tests) > 0 {
		v.checkStartUp()
	}
	return v
}

// advance gives lanes to the tests that are ready for them.
func (v *survey) advance() {
	for _, t := range v.tests {
		// What was tried before these quirks were known proved nothing.
		if t.stage == open && v.s.Quirks(t.name)&voidsRuns != t.quirks&voidsRuns {
			v.startAgain(t)
		}
	}
	if v.hasStarted && !v.s.share.yields && v.isComplete(false) {
		v.wakeRestingTests()
	}
	v.runAhead()
	v.traceTimedTests()

	// Quick tests do not wait for slow ones.
	const straggler = 300 * time.Millisecond
	isWaiting := func(l *lane) bool { return len(l.first) > 0 && !l.first[0].NoDeadline }
	allTimed := v.hasStarted && !slices.ContainsFunc(v.tests, func(t *test) bool { return t.stage == untimed })
	if allTimed || v.hasStarted && time.Since(v.lastTimed) > straggler && !slices.ContainsFunc(v.s.timing.lanes, isWaiting) {
		v.formBatches()
		if v.untimedElsewhere == 0 {
			v.formOrders(allTimed)
		}
	}
}

const (
	mustTakeTurns = pool.NeedsHome | pool.NeedsSharedTemp
	voidsRuns     = mustTakeTurns | pool.NeedsRealClock
)

func (v *survey) startAgain(t *test) {
	for _, l := range t.lanes {
		if len(l.tests) == 1 && l.account.Scope != WholePackage {
			l.drop()
		}
	}
	v.untraced = slices.DeleteFunc(v.untraced, func(other *test) bool { return other == t })
	t.hasLanes, t.undisturbed = [len(t.hasLanes)]bool{}, trial.Count{}
	clear(t.done)
	v.s.cases.forgetPlans(t)
	v.time(t)
}

func (v *survey) knownOf(tests []*test) Known {
	known := v.known
	for _, t := range tests {
		known.Tests = append(known.Tests, t.name)
	}
	return known
}

func (v *survey) ask(scope Scope, tests []*test, known Known) {
	for _, a := range v.s.accounts {
		if a.strategy != nil && a.Scope == scope {
			v.s.ask(a, tests, known)
		}
	}
}

// observe counts the undisturbed runs of each test.
func (v *survey) observe(o trial.Outcome) {
	for name, result := range o.Results {
		t := v.named[name]
		if t == nil || result.Status != trial.Passed && result.Status != trial.Failed {
			continue
		}
		t.hasPassed = t.hasPassed || result.Status == trial.Passed
		if o.Plan.IsUndisturbed() && !o.Plan.Instrumented && !o.TimedOut {
			t.undisturbed.Add(result.Status == trial.Failed)
		}
	}
}

// close ends the search of what fails whenever it runs alone.
func (v *survey) close(f trial.Failure) {
	v.fatal[f.Test] = v.fatal[f.Test] || f.EndsProcess() && !f.Outside
	if f.Subtest != "" && !f.EndsProcess() {
		v.closedSubtests[f.Subtest] = true
	} else {
		v.named[f.Test].stage = closed
	}
}

// trimmed returns a plan without the tests that would spoil it, and reports whether
// it can still show anything.
func (v *survey) trimmed(plan trial.Plan, profile Profile) (_ trial.Plan, isUseful bool) {
	if len(plan.Tests) == 0 {
		return plan, true
	}
	if len(plan.Tests) == 1 && plan.Repeats > 1 && v.s.Quirks(plan.Tests[0])&pool.RefusesRepeats != 0 {
		plan.Repeats = 0
	}
	spoils := func(name string) bool {
		quirks := v.s.Quirks(name)
		// A test that must take turns gets a batch of its own, and would hold this one up.
		hasLeftBatch := profile.Scope == EachBatch && len(plan.Tests) > 1 && quirks&mustTakeTurns != 0
		return v.fatal[name] || hasLeftBatch || plan.Repeats > 1 && quirks&pool.RefusesRepeats != 0
	}
	if slices.ContainsFunc(plan.Tests, spoils) {
		plan.Tests = slices.DeleteFunc(slices.Clone(plan.Tests), spoils)
	}
	return plan, slices.ContainsFunc(plan.Tests, func(name string) bool {
		t, quirks := v.named[trial.TopLevel(name)], v.s.Quirks(name)
		cannotRunSo := quirks&(pool.NeedsWholeTest|profile.Spoils) != 0 || quirks&pool.NeedsPlainBuild != 0 && plan.Instrumented
		return t != nil && t.stage <= open && !v.closedSubtests[name] && !cannotRunSo
	})
}

// isOwnAffair reports whether this shard should look into a failure. For a test of another
// shard it does so only after one of its own slow tests, which that shard has left out.
func (v *survey) isOwnAffair(f trial.Failure, plan trial.Plan) bool {
	t := v.named[f.Test]
	if t == nil || !t.isElsewhere {
		return t != nil
	}
	return t.hasPassed && slices.ContainsFunc(v.selectedIn(plan), func(own *test) bool { return v.s.Usual(own.name) > batchTime })
}

func (v *survey) selectedIn(plan trial.Plan) (tests []*test) {
	for _, name := range plan.Tests {
		if t := v.named[trial.TopLevel(name)]; t != nil && !t.isElsewhere {
			tests = append(tests, t)
		}
	}
	return tests
}

func (v *survey) hasTestWithoutFinding(plan trial.Plan) bool {
	return slices.ContainsFunc(plan.Tests, func(name string) bool {
		t := v.named[trial.TopLevel(name)]
		return t != nil && t.stage == open && !t.isFound
	})
}

// hasHadFirstTurns reports whether a test has, of all strategies or the essential ones.
func (v *survey) hasHadFirstTurns(t *test, onlyEssential bool) bool {
	if t.wasSearched {
		return true
	}
	if t.stage != open {
		return t.stage != untimed
	}
	for _, a := range v.s.accounts {
		if a.strategy != nil && !t.hasLanes[a.Scope] && (a.isEssential || !onlyEssential) {
			return false
		}
	}
	return haveHadFirstTurn(t.lanes, onlyEssential)
}

func (v *survey) isComplete(onlyEssential bool) bool {
	return !slices.ContainsFunc(v.tests, func(t *test) bool { return !v.hasHadFirstTurns(t, onlyEssential) })
}
