package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// explanation is a shrunk condition that has yet to be confirmed.
type explanation struct {
	plan trial.Plan
	rank rank
	rate float64 // at which it is expected to fail
	// margin is the sum of the shortest stalls that will do. It is zero if there is no
	// hold, or no time to measure it.
	margin       time.Duration
	setUp        []string
	contraries   contraries
	ordinaryTime time.Time // at which a plan with a set clock passes
	outcomes     int       // see Evidence
	// isRough is set if there was no time to take each part of the plan away.
	isRough bool
}

// rank orders the explanations of one failure by how readily CI will meet them, and
// by how much they tell.
type rank int

const (
	byItself rank = iota // every run fails, or the race detector has spoken
	afterOtherTests
	byChoiceOrClock
	narrowHold
	underSetting
	atFixedRepeat
	wideHold
)

func (c *Case) add(e explanation) {
	c.explanations = append(c.explanations, e)
	slices.SortStableFunc(c.explanations, func(a, b explanation) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.rate, a.rate), a.obscurity()-b.obscurity(), cmp.Compare(a.width(), b.width()))
	})
}

// obscurity puts one or two holds in the user's own code first, whatever its margin.
func (e explanation) obscurity() int {
	if e.plan.HoldsOnlyInLibraries() || len(e.plan.Holds) > 2 {
		return 1
	}
	return 0
}

func (e explanation) width() time.Duration { return cmp.Or(e.margin, e.plan.TimeHeld()) }

func (c *Case) bestHold() (explanation, bool) {
	for _, e := range c.explanations {
		if e.plan.Holds != nil {
			e.margin = e.width()
			return e, true
		}
	}
	return explanation{}, false
}

// canOutrank reports whether a plan could shrink to something better than is known.
func (c *Case) canOutrank(plan trial.Plan) bool {
	switch {
	case len(c.explanations) == 0 || plan.Holds == nil && (len(plan.Tests) > 1 || plan.IsSteered()):
		return true
	case plan.HoldsOnlyInLibraries() || plan.HoldsInCompany():
		return c.explanations[0].rank > narrowHold || c.explanations[0].rate < reliable
	case plan.Holds != nil:
		best, isHeld := c.bestHold()
		return !isHeld || best.rate < reliable || best.obscurity() > 0 || plan.HeldFor(trial.ShortestStall).TimeHeld() < best.margin
	case !plan.IsUndisturbed():
		return c.explanations[0].rank > underSetting
	default:
		return c.explanations[0].rank > atFixedRepeat
	}
}

// narrower returns a plan with holds that are clearly shorter than the best margin.
// Only if it fails so is its own margin worth measuring.
func (c *Case) narrower(plan trial.Plan) trial.Plan {
	best, isHeld := c.bestHold()
	if !isHeld || best.rate < reliable || plan.Holds == nil || best.obscurity() > 0 && !plan.HoldsOnlyInLibraries() {
		return plan
	}
	return plan.HeldInAll(min(plan.TimeHeld(), best.margin*6/10))
}

// explain shrinks a condition that fails at about a rate, and reports whether that
// gave an explanation.
func (x *experiment) explain(plan trial.Plan, rate float64) (isExplained bool) {
	e, quirk := x.simplify(plan, rate)
	switch {
	case quirk != 0:
		x.blame(quirk, plan)
		return false
	case e.plan.IsAlone():
		x.addWeakPlan(e.plan, trial.Count{})
		x.explainLoneFailure(e.plan)
		return false
	case e.plan.Holds == nil && e.plan.IsSteered():
		e.rank = byChoiceOrClock
		if e.outcomes > likelyOutcomes {
			e.rank = wideHold
		}
	case e.plan.Holds != nil:
		e.plan, e.margin = x.measureMargin(e.plan, rate)
		e.rank = narrowHold
		if e.width() >= x.RemoteFrom || e.outcomes > likelyOutcomes {
			e.rank = wideHold
		}
	case len(e.plan.Tests) > 1 && rate >= reliable && e.plan.IsUndisturbed():
		e.rank = afterOtherTests
	case len(e.plan.Tests) > 1 || !e.plan.IsUndisturbed():
		e.rank = underSetting
	default:
		repeat, isFixed := x.failingRepeat(e.plan)
		if !isFixed {
			return false
		}
		e.plan.Repeats, e.rank = repeat, atFixedRepeat
	}
	if x.err == nil {
		x.add(e)
	}
	return x.err == nil
}

// failingRepeat returns the repeat at which the test fails, if it is always about
// the same: that is state carried over. A failure at any repeat is one of chance,
// tried often.
func (x *experiment) failingRepeat(plan trial.Plan) (repeat int, isFixed bool) {
	const runs = 8
	count, failures := x.sample(plan, runs, nil)
	first, last := plan.Repeats, 0
	for _, f := range failures {
		first, last = min(first, f.Repeat), max(last, f.Repeat)
	}
	if count.Failures < runs-1 || first < 2 || last > first*5/4 {
		x.addWeakPlan(plan, count)
		return 0, false
	}
	return last, true
}

// tryVariations looks for a plan that fails on demand, near one that failed once.
func (x *experiment) tryVariations(plan trial.Plan, hits int) (found bool) {
	if !plan.IsSteered() || plan.Repeats > 1 || x.variationsLeft == 0 || x.natural.Rate() > 0.2 {
		return false
	}
	x.variationsLeft--
	if !plan.Clock.IsSet() && x.feelsTheClock(plan) { // where in a second it starts is a matter of chance too
		if timed, found := x.firstThat(true, x.atOrdinaryTimes(plan), reliable); found {
			if isReliable, _ := x.measureReliability(timed); isReliable {
				return x.explain(timed, reliable)
			}
		}
	}
	if x.variationsLeft >= failedRunsToVary-failedRunsToChoose && x.tryChoices(plan, 0) {
		return true
	}
	if len(plan.Holds) != 1 {
		return false
	}
	const mostHits = 64
	hold := plan.Holds[0]
	hits = min(max(hits, 1), mostHits)
	everyHit := plan.With(func(p *trial.Plan) {
		p.Holds[0].First, p.Holds[0].Last, p.Holds[0].For = 1, hits, trial.TwoFigures(min(hold.For, x.MaxStall/time.Duration(hits)))
	})
	variations := []trial.Plan{
		plan.HeldFor(min(8*hold.For, x.MaxStall/time.Duration(hold.Last-hold.First+1))),
		plan.HeldFor(max(trial.TwoFigures(hold.For/4), trial.ShortestStall)),
		everyHit,
		plan.With(func(p *trial.Plan) { p.GOMAXPROCS = 1 }),
	}
	for _, variation := range variations {
		if variation.Key() == plan.Key() || x.isHurried(variation) {
			continue
		}
		if isReliable, count := x.measureReliability(variation); isReliable {
			return x.explain(variation, reliable)
		} else if count.Failures > 0 {
			x.addWeakPlan(variation, count)
		}
	}
	return false
}

func (x *experiment) explainRace(plan trial.Plan) {
	const never, often = 0.01, 0.6
	stillRaces := func(p trial.Plan) bool { return !x.isHurried(p) && likelier(never, often, x.fails(p)) }
	alone := plan.With(func(p *trial.Plan) { p.Tests = []string{x.failure.Test} })
	switch {
	case len(plan.Tests) == 1:
	case stillRaces(alone):
		plan = alone
	case stillRaces(plan):
		plan = x.fewestTests(plan, stillRaces)
	}
	// With -race among the user's flags, any plan can show a race.
	if bare := (trial.Plan{Tests: plan.Tests, Setting: trial.Setting{Race: plan.Race}}); len(plan.Tests) == 1 && bare.Key() != plan.Key() && stillRaces(bare) {
		plan = bare
	}
	x.add(explanation{plan: plan, rank: byItself, rate: reliable})
}

// explainLoneFailure looks into a failure that may need nothing to provoke it.
func (x *experiment) explainLoneFailure(seen trial.Plan) {
	if !x.isScreened && x.screen(seen) {
		return
	}
	alone := trial.Alone(x.failure.Test)
	hasPassed := func(trial.Count) bool { return x.natural.Passes() >= 3 }
	began := time.Now()
	count, _ := x.sample(alone, x.affordable(alone, 500*time.Millisecond, 5, 30), hasPassed)
	midway := began.Add(time.Since(began) / 2)
	if x.natural.Passes() > 0 && !x.hasTriedChoices {
		x.hasTriedChoices = true
		x.tryChoices(x.undisturbed(seen), time.Second/2)
	}
	if x.err != nil || x.natural.Passes() > 0 || count.Failures == 0 || x.passesOnTime(alone) {
		return
	}
	if x.explainByTimeOfDay(alone, midway) {
		return
	}
	x.add(explanation{plan: alone, rank: byItself, rate: 1, setUp: x.findSetUp()})
}

// findSetUp returns the tests after which one that fails alone passes, if any.
func (x *experiment) findSetUp() []string {
	test, all := x.failure.Test, x.Pool.Tests
	position := slices.Index(all, test)
	before, after := all[:position], all[position+1:]
	reversed := slices.Concat(before, after)
	slices.Reverse(reversed)

	passes := func(plan trial.Plan) bool { return x.try(plan).StatusOf(x.failure.Name()) == trial.Passed }
	tried := map[uint64]bool{trial.Alone(test).Key(): true}
	for _, others := range [][]string{before, slices.Concat(before, after), reversed} {
		suite := trial.Plan{Tests: append(slices.Clip(others), test)}
		if tried[suite.Key()] {
			continue
		}
		tried[suite.Key()] = true
		if suite.Instrumented = !slices.Equal(others, before); suite.Instrumented && !x.buildPoints() {
			break
		}
		if suite, passed := x.passesInCompany(suite); passed {
			isEnough := func(p trial.Plan) bool { return likelier(0.01, reliable, func() bool { return passes(p) }) }
			return x.fewestTests(suite, isEnough).Others(test)
		}
	}
	return nil
}

// passesInCompany runs a suite, less the tests that end the process too early.
func (x *experiment) passesInCompany(suite trial.Plan) (_ trial.Plan, passed bool) {
	for len(suite.Tests) > 1 && x.err == nil {
		limited := suite
		limited.Limit = min(x.Pool.Adapted(suite).Limit, x.timeLeft()/4)
		r := x.try(limited)
		fatal := slices.IndexFunc(r.Failures, func(f trial.Failure) bool { return f.Kind == trial.Crash && f.Test != x.failure.Test })
		if fatal < 0 {
			return suite, r.StatusOf(x.failure.Name()) == trial.Passed
		}
		suite.Tests = suite.Others(r.Failures[fatal].Test)
	}
	return suite, false
}

// isControlled reports whether the instrumented binary has the patched runtime, and
// can run the test.
func (x *experiment) isControlled() bool {
	return x.buildPoints() && x.Pool.IsControlled() && x.Pool.Quirks(x.failure.Test)&pool.NeedsPlainBuild == 0
}

// buildPoints reports whether the instrumented binary can be had.
func (x *experiment) buildPoints() bool {
	_, err := x.Pool.Target.Build(x.ctx, trial.Build{Instrumented: true})
	return err == nil
}
