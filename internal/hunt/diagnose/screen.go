package diagnose

import (
	"context"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/loadgen"
)

// Screen checks whether a failure comes from the way in which a hunt runs tests.
// If so, the pool has learnt to avoid that, and the note says what it was.
func Screen(ctx context.Context, o Options, s FailedRun) (isOurDoing bool, notes []string, err error) {
	x := &experiment{Case: NewCase(o, s.Failure), ctx: ctx}
	x.seenAlone = !s.Overlapped
	return x.screen(s.condition()), x.Notes, x.err
}

// screen runs a plan as go test would: with nothing beside it, where it was built,
// and with the user's temporary folder. If the failure does not come then, it
// looks for the change of ours that brings it, and reports whether there is one.
func (x *experiment) screen(seen trial.Plan) (isOurDoing bool) {
	if seen.SkipIdle && seen.Holds == nil && !x.seenOnRealClock && x.failsOnlyWhenSkipping(seen) {
		x.blame(pool.NeedsRealClock, seen)
		return true
	}
	plain := seen.With(func(p *trial.Plan) {
		p.Home, p.SharedTemp, p.SkipIdle = true, p.Holds == nil, p.SkipIdle && p.Holds != nil
	})
	if seen.IsAlone() {
		plain.Tests, plain.Instrumented = []string{x.failure.Test}, false
	}
	var quirk pool.Quirk
	x.exclusively(func() {
		if count, _ := x.sample(plain, x.affordable(plain, 100*time.Millisecond, 1, 20), hasFailed); count.Failures == 0 {
			quirk = x.quirkBehind(seen, plain)
		}
	})
	if x.err != nil {
		return false
	}
	x.isScreened = true
	if quirk != 0 {
		x.blame(quirk, seen)
	}
	return quirk != 0
}

// failsOnlyWhenSkipping needs no exclusive section, so its slow runs go side by side.
func (x *experiment) failsOnlyWhenSkipping(plan trial.Plan) bool {
	const runs = 6
	skipping, _ := x.sample(plan, runs, nil)
	if skipping.Passes() > 1 {
		return false
	}
	onRealClock, _ := x.sample(plan.OnRealClock(), runs, nil)
	return x.err == nil && onRealClock.Failures == 0
}

// quirkBehind makes our changes one at a time.
func (x *experiment) quirkBehind(seen, plain trial.Plan) pool.Quirk {
	const rarely, mostly = 0.05, 0.8
	changed := plain
	for _, change := range []struct {
		quirk pool.Quirk
		apply func(*trial.Plan)
	}{
		{pool.NeedsSharedTemp, func(p *trial.Plan) { p.SharedTemp = false }},
		{pool.NeedsWholeTest, func(p *trial.Plan) { p.Tests = seen.Tests }},
		{pool.NeedsPlainBuild, func(p *trial.Plan) { p.Instrumented = seen.Instrumented }},
		{pool.NeedsHome, func(p *trial.Plan) { p.Home = false }},
	} {
		before := changed
		changed = changed.With(change.apply)
		isNew := changed.Key() != before.Key() || changed.Home != before.Home || changed.SharedTemp != before.SharedTemp
		if !isNew || !x.try(changed).failed || !likelier(rarely, mostly, x.fails(changed)) {
			continue
		}
		if likelier(rarely, mostly, x.fails(before)) {
			return 0 // it fails by itself after all
		}
		return change.quirk
	}
	// Undisturbed runs have been made side by side, so their failures may be collisions too.
	if x.natural.Failures > 0 && !x.seenAlone {
		x.sample(changed, x.affordable(changed, 2*time.Second, 3, 20), hasFailed)
	}
	if !x.seenAlone && x.collides(changed) {
		return pool.NeedsHome
	}
	return 0
}

// collides reports whether copies that start together fail each other. A true flake
// can be commoner then too, since the copies are load, but it does not need them.
func (x *experiment) collides(plan trial.Plan) bool {
	const copies, roundsInARow = 4, 4
	natural := x.natural
	defer func() { x.natural = natural }()
	// Copies that start together also meet the same instant, so only rounds are counted.
	for range roundsInARow {
		if !slices.ContainsFunc(x.tryAll(slices.Repeat([]trial.Plan{plan}, copies)), func(r result) bool { return r.failed }) {
			return false
		}
	}
	return !x.failsUnderLoad(plan, 2*copies)
}

// failsUnderLoad is for an exclusive section.
func (x *experiment) failsUnderLoad(plan trial.Plan, runs int) bool {
	plan.Load = loadgen.Load{Kind: loadgen.Processes}
	count, _ := x.sample(plan, x.affordable(plan, 3*time.Second, 2, runs), hasFailed)
	return count.Failures > 0
}

func hasFailed(c trial.Count) bool { return c.Failures > 0 }

// comesOnlyInCompany is for a failure that was seen often, but never with the machine
// to itself. A collision can be too brief to be brought about on purpose.
func (x *experiment) comesOnlyInCompany(plan trial.Plan) (onlyInCompany bool) {
	const manyFailedRuns, runsUnderLoad = 4, 30
	if x.seenAlone || len(x.weakPlans) < manyFailedRuns {
		return false
	}
	x.exclusively(func() { onlyInCompany = !x.failsUnderLoad(plan, runsUnderLoad) })
	return onlyInCompany && x.err == nil
}

func (x *experiment) exclusively(section func()) {
	err := x.Pool.Exclusively(x.ctx, func(runner trial.Runner) {
		x.exclusive = runner
		defer func() { x.exclusive = nil }()
		section()
	})
	if x.err == nil {
		x.err = err
	}
}

// screenRepeats reports whether a failure in the first of several repeats is the
// test's answer to -count itself, as a Ginkgo suite's is.
func (x *experiment) screenRepeats(s FailedRun) bool {
	if s.Plan.Repeats < 2 || s.Repeat != 1 || s.Plan.Holds != nil || x.natural.Failures > 0 {
		return false
	}
	once := trial.Alone(s.Test)
	twice := once.With(func(p *trial.Plan) { p.Repeats = 2 })
	failsAtOnce := func() bool {
		r := x.try(twice)
		return r.failed && r.failure.Repeat == 1
	}
	if !failsAtOnce() || !likelier(0.1, reliable, failsAtOnce) || likelier(0.1, reliable, x.fails(once)) || x.err != nil {
		return false
	}
	x.blame(pool.RefusesRepeats, once)
	return true
}

// blame tells the pool of a quirk, and forgets what was seen without allowing for it.
func (c *Case) blame(quirk pool.Quirk, seen trial.Plan) {
	name := c.failure.Test
	switch {
	case quirk == pool.NeedsWholeTest:
		name = seen.Tests[0]
	case c.failure.Outside && quirk != pool.RefusesRepeats:
		name = pool.AllTests // it is TestMain's
	}
	c.Pool.AddQuirk(name, quirk)
	c.blamed, c.HasCleared = c.blamed|quirk, true
	c.observations, c.hang, c.Finding = newObservations(), hangCheck{}, nil

	switch test := c.failure.Test; quirk {
	case pool.NeedsHome:
		c.note("%s fails beside other copies of the tests and not on its own, so its runs took turns. Copies may share a port or a file. It said: %s", test, c.failure.Message)
	case pool.NeedsSharedTemp:
		c.note("%s fails with another TMPDIR, so its runs used yours, and took turns. It said: %s", test, c.failure.Message)
	case pool.NeedsPlainBuild:
		c.note("%s fails in the build with delay points even without a delay, as a count of allocations would. It said: %s", test, c.failure.Message)
	case pool.NeedsWholeTest:
		c.note("Some subtests of %s fail without the others, so those were searched only as part of the whole test.", test)
	case pool.NeedsRealClock:
		c.note("%s fails when idle time is skipped, as a wait for another process can, so its runs took their real time. It said: %s", test, c.failure.Message)
	case pool.NeedsTodaysDate:
		c.note("%s fails under any clock that is set ahead, as the time of a file or a date in the test can make it, so no edge of the calendar was tried. It said: %s", test, c.failure.Message)
	case pool.NeedsChance:
		c.note("%s fails only if selects, maps or random numbers repeat themselves in a way that chance will not bring about. It said: %s", test, c.failure.Message)
	case pool.RefusesRepeats:
		c.note("%s refuses -count, so it was not repeated within a process.", test)
	}
}

func (c *Case) isBlamedOnQuirk(s FailedRun) bool {
	has := func(quirk pool.Quirk) bool { return c.blamed&quirk != 0 }
	return has(pool.NeedsHome) && (!s.Plan.Home || s.Overlapped && s.Plan.Holds == nil && len(s.Plan.Tests) == 1) ||
		has(pool.NeedsSharedTemp) && !s.Plan.SharedTemp ||
		has(pool.NeedsPlainBuild) && s.Plan.Instrumented ||
		has(pool.NeedsWholeTest) && len(s.Plan.Tests) == 1 && s.Plan.Tests[0] != s.Test ||
		has(pool.NeedsRealClock) && s.Plan.SkipIdle ||
		has(pool.NeedsTodaysDate) && s.Plan.Clock.IsSet() ||
		has(pool.NeedsChance) && s.Plan.Choices != nil ||
		has(pool.RefusesRepeats) && s.Plan.Repeats > 1
}
