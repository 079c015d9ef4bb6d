package diagnose

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// simplify drops each part of a condition that the failure can do without. It returns a
// quirk if what is left is something that only a hunt does to a test.
func (x *experiment) simplify(plan trial.Plan, rate float64) (e explanation, quirk pool.Quirk) {
	test := x.failure.Test
	drop := func(applies bool, change func(*trial.Plan)) {
		e.isRough = e.isRough || applies && x.isHurried(plan)
		if !applies || x.isHurried(plan) {
			return
		}
		if simpler := plan.With(change); x.stillFails(simpler, rate) {
			plan = simpler
		}
	}
	if plan.SkipIdle {
		plan = x.addDecisiveTime(plan, rate)
	}
	drop(len(plan.Tests) > 1, func(p *trial.Plan) { p.Tests = []string{test} })
	drop(plan.Holds != nil, func(p *trial.Plan) { p.Holds = nil })
	drop(plan.Setting != trial.Setting{}, func(p *trial.Plan) { p.Setting = trial.Setting{} })
	drop(plan.Repeats > 1, func(p *trial.Plan) {
		// A later test comes before the next repeat, so it may be the polluter.
		p.Repeats = 0
		if len(p.Tests) > 1 && x.buildPoints() {
			p.Tests, p.Instrumented = append(p.Others(test), test), true
		}
	})
	plan = x.fromFailingRepeat(plan, rate)
	// Stalls that only add up can be one.
	for _, hold := range plan.Holds[:min(len(plan.Holds), 4)] {
		hold.For = plan.TimeHeld()
		drop(len(plan.Holds) > 2, func(p *trial.Plan) { p.Holds = []inject.Hold{hold} })
	}
	if len(plan.Holds) > 2 {
		plan.Holds = fewest(plan.Holds, func(holds []inject.Hold) bool {
			return x.err != nil || !x.isHurried(plan) && x.stillFails(plan.With(func(p *trial.Plan) { p.Holds = holds }), rate)
		})
	}
	drop(len(plan.Holds) == 2, func(p *trial.Plan) { p.Holds = p.Holds[:1] })
	drop(len(plan.Holds) == 2 && x.secondHoldSuffices(plan), func(p *trial.Plan) { p.Holds = p.Holds[1:] })
	if len(plan.Holds) == 1 && plan.Holds[0].First < plan.Holds[0].Last {
		for _, hit := range hitsToTry(plan.Holds[0]) {
			drop(plan.HitsHeld() > 1, func(p *trial.Plan) {
				p.Holds[0].First, p.Holds[0].Last, p.Holds[0].For = hit, hit, trial.TwoFigures(plan.TimeHeld())
			})
		}
	}
	drop(len(plan.Tests) == 1 && len(plan.Holds) == 1 && plan.Holds[0].Test != "", func(p *trial.Plan) { p.Holds[0].Test, p.Holds[0].SiblingsWait = "", false })

	if len(plan.Tests) > 1 {
		// Every wrong answer costs a search, so the two rates are set far apart.
		low := max(min(x.natural.Rate(), rate/3), rate/100)
		plan = x.fewestTests(plan, func(p trial.Plan) bool { return likelier(low, min(rate, reliable), x.fails(p)) })
	}

	if plan, e.ordinaryTime, quirk = x.simplifyClock(plan, rate); quirk != 0 {
		return e, quirk
	}
	if plan.Holds != nil {
		plan = x.addDecisiveChoices(plan)
	}
	var isOurDoing bool
	plan, e.contraries, isOurDoing = x.simplifyChoices(plan, rate)
	plan, e.outcomes = x.outcomesNeeded(plan)
	if isOurDoing || e.outcomes > possibleOutcomes && x.err == nil {
		return e, pool.NeedsChance
	}
	drop(plan.Instrumented && !plan.IsSteered() && len(plan.Tests) == 1 && !plan.IsAlone(), func(p *trial.Plan) { p.Instrumented, p.SkipIdle = false, false })
	e.plan, e.rate = plan, rate
	return e, 0
}

// hitsToTry returns the last hit of a hold, and the first few.
func hitsToTry(hold inject.Hold) []int {
	const few = 6
	hits := []int{hold.Last}
	for hit := hold.First; hit < min(hold.Last, hold.First+few); hit++ {
		hits = append(hits, hit)
	}
	return hits
}

// secondHoldSuffices is strict about a window that the first hold waits for. Without that
// hold, the goroutine must come to the window by luck.
func (x *experiment) secondHoldSuffices(plan trial.Plan) bool {
	const runs = 30
	if plan.Holds[0].Until == inject.NoPoint {
		return true
	}
	second := plan.OnRealClock().With(func(p *trial.Plan) { p.Holds = p.Holds[1:] })
	count, _ := x.sample(second, x.affordable(second, time.Second, 5, runs), func(c trial.Count) bool { return c.Passes() > 0 })
	return count.Passes() == 0
}

// fewestTests keeps the failing test, and as few others as will do.
func (x *experiment) fewestTests(plan trial.Plan, suffices func(trial.Plan) bool) trial.Plan {
	keeping := func(others []string) trial.Plan {
		kept := map[string]bool{x.failure.Test: true}
		for _, name := range others {
			kept[name] = true
		}
		return plan.With(func(p *trial.Plan) {
			p.Tests = slices.DeleteFunc(p.Tests, func(name string) bool { return !kept[name] })
		})
	}
	return keeping(fewest(plan.Others(x.failure.Test), func(others []string) bool {
		return x.err != nil || !x.isHurried(keeping(others)) && suffices(keeping(others))
	}))
}

// justUnderRemote returns the plan with the longest stalls that are not remote, and
// reports whether its own are longer.
func (c *Case) justUnderRemote(plan trial.Plan) (_ trial.Plan, isLonger bool) {
	return plan.HeldInAll(c.RemoteFrom - 1), plan.TimeHeld() >= c.RemoteFrom
}

// measureMargin finds the shortest stall that breaks the test. The plan that it
// returns has one well beyond that, so that it also fails on a slower machine.
func (x *experiment) measureMargin(plan trial.Plan, rate float64) (_ trial.Plan, margin time.Duration) {
	// However short the time is, nothing is called remote without this experiment.
	var tooShort time.Duration
	if likely, isLonger := x.justUnderRemote(plan); isLonger && x.stillFails(likely, rate) {
		plan = likely
	} else if isLonger {
		tooShort = likely.LongestHold()
	}
	const leastRate = 0.25 // below it, each step takes too many runs
	if rate < leastRate || x.isHurried(plan) {
		return plan, 0
	}
	// A moment of load can fail a stall that is too short, so fresh runs check the result.
	const searches, runsToCheck = 3, 8
	for range searches {
		margin = shortest(plan.LongestHold(), func(length time.Duration) bool {
			shorter := plan.HeldFor(length)
			return length > tooShort && !x.isHurried(shorter) && x.stillFails(shorter, rate)
		})
		beyond := plan.HeldFor(max(margin*3/2, shortestTimer/2))
		if beyond.LongestHold() >= plan.LongestHold() || x.isHurried(beyond) {
			break
		}
		if count, _ := x.sample(beyond, runsToCheck, nil); count.Rate() >= rate*3/4 {
			break
		}
		tooShort, margin = beyond.LongestHold(), plan.LongestHold()
	}
	stalls := time.Duration(plan.HitsHeld())
	wanted := max(3*margin, 10*time.Millisecond)
	ceiling := min(max(x.MaxStall/stalls, margin*3/2), trial.LongestStall)
	roomy := plan.HeldFor(trial.TwoFigures(min(wanted, ceiling)))
	if !x.isHurried(roomy) && x.stillFails(roomy, rate) {
		plan = roomy
	}
	// What the points add to the test's time has helped to break it.
	return plan, trial.TwoFigures(plan.HeldFor(margin).TimeHeld() + x.Pool.CostOfPoints(plan.Tests[0]))
}
