package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/stats"
)

// weighWeakPlans looks for a condition that makes the failure likelier, though not certain.
func (x *experiment) weighWeakPlans() {
	if len(x.weakPlans) == 0 {
		return
	}
	const enoughFailures, weakPlansToWeigh = 10, 3
	isEnough := func(c trial.Count) bool { return c.Failures >= enoughFailures }
	alone := trial.Alone(x.failure.Test)
	x.sample(alone, x.affordable(alone, time.Second, 5, 300), isEnough)

	x.sortWeakPlans()
	weighed := 0
	for _, l := range slices.Clone(x.weakPlans) {
		isExplained := len(x.explanations) > 0 && !x.hasOnlyWideHolds()
		if l.plan.IsAlone() || weighed == weakPlansToWeigh || isExplained || x.isHurried(l.plan) {
			continue
		}
		weighed++
		l.plan.SkipIdle = l.plan.SkipIdle && !x.keepsRealClock
		count, _ := x.sample(l.plan, x.affordable(l.plan, 500*time.Millisecond, 6, 100), isEnough)
		x.addWeakPlan(l.plan, count)
		if count.Failures > 1 && count.Exceeds(x.natural) {
			x.explain(l.plan, min(count.Rate(), reliable))
		}
	}
}

// seekSeed gives the rarest failures of chance more seeds, and many repeats to a seed.
func (x *experiment) seekSeed() {
	i := slices.IndexFunc(x.weakPlans, func(l weakPlan) bool { return !l.plan.IsSteered() })
	if i < 0 || x.hasSoughtSeed {
		return
	}
	x.hasSoughtSeed = true
	alone := x.undisturbed(x.weakPlans[i].plan)
	repeated := alone.With(func(p *trial.Plan) { p.Repeats = x.failure.Repeat })
	if !x.tryChoices(alone, time.Second) && (repeated.Repeats < 2 || !x.tryChoices(repeated, 0)) {
		x.tryChoices(alone, 5*time.Second)
	}
}

func (c *Case) hasOnlyWideHolds() bool {
	return len(c.explanations) > 0 && c.explanations[0].rank == wideHold
}

// sortWeakPlans puts those first that have most surely failed.
func (c *Case) sortWeakPlans() {
	surety := func(l weakPlan) float64 { return stats.Wilson(l.count.Failures+1, l.count.Runs+2).Low }
	slices.SortStableFunc(c.weakPlans, func(a, b weakPlan) int { return cmp.Compare(surety(b), surety(a)) })
}

// concludeFromWeakPlans makes the best of a failure that nothing brings on demand.
func (x *experiment) concludeFromWeakPlans() (_ Evidence, _ logLines, isFinding bool) {
	x.sortWeakPlans()
	plan, alone := x.weakPlans[0].plan, trial.Alone(x.failure.Test)
	// What was added to it has not explained it, so the recipe does better without.
	if i := slices.IndexFunc(x.weakPlans, func(l weakPlan) bool { return changesIn(l.plan) <= 1 }); i >= 0 && changesIn(plan) > 2 {
		plan = x.weakPlans[i].plan
	}
	if x.natural.Failures > 0 {
		plan = alone
	}
	if (!x.isScreened || !x.seenAlone) && x.screen(plan) {
		return Evidence{}, logLines{}, false
	}
	if x.comesOnlyInCompany(plan) {
		x.blame(pool.NeedsHome, plan)
		return Evidence{}, logLines{}, false
	}

	if likely, isLonger := x.justUnderRemote(plan); isLonger {
		if count, _ := x.sample(likely, x.affordable(likely, 3*time.Second, 10, 30), hasFailed); count.Failures > 0 {
			plan = likely
		}
	}
	evidence := Evidence{Plan: plan, Control: plan, HoldsNeeded: len(plan.Holds)}
	if plan.IsAlone() && x.natural.Failures > 0 {
		evidence.Plan = x.withEnoughRepeats(plan)
		if evidence.IsOnTime = x.passesOnTime(evidence.Plan); evidence.IsOnTime {
			evidence.Control = onTime(evidence.Plan)
		}
	}
	lines := x.confirm(&evidence, evidence.Plan, 0.4)
	if evidence.Plan.Key() != alone.Key() && !evidence.IsOnTime {
		evidence.Control, evidence.Without = alone, x.natural
		evidence.HasSeveralChanges = changesIn(evidence.Plan) > 1
	}
	if x.isOnlyALead(plan) {
		return Evidence{}, logLines{}, false
	}
	if plan.Holds != nil && evidence.With.Failures > 0 {
		evidence.NeedsTime = x.needsTime(plan, evidence.With.Rate())
	}
	x.addTraces(&evidence)
	return evidence, lines, true
}

// isOnlyALead notes a failure that has come only under a clock of our making, and that
// no experiment has tied to the test. If it keeps coming, the test is spared that clock.
func (x *experiment) isOnlyALead(plan trial.Plan) bool {
	const often = 3
	quirk, words := pool.NeedsRealClock, "with idle time skipped, and never on the real clock"
	if x.seenOnRealClock {
		quirk, words = pool.NeedsTodaysDate, "under a set clock, but not on demand, and never under the machine's"
	}
	switch {
	case x.err != nil || x.seenOnRealClock && x.seenOnTodaysClock:
		return false
	case len(x.weakPlans) >= often:
		x.blame(quirk, plan)
	default:
		x.note("%s failed %s. It said: %s", x.failure.Name(), words, x.failure.Message)
	}
	return true
}

// changesIn counts the ways in which a plan differs from its test alone.
func changesIn(plan trial.Plan) (changes int) {
	for _, isChanged := range []bool{len(plan.Tests) > 1, plan.Repeats > 1, plan.Holds != nil, len(plan.Holds) > 2, plan.Choices != nil, plan.Clock.IsSet(), plan.Setting != trial.Setting{}} {
		if isChanged {
			changes++
		}
	}
	return changes
}

// withEnoughRepeats makes a failure of chance all but certain, if the test can be repeated.
func (x *experiment) withEnoughRepeats(plan trial.Plan) trial.Plan {
	const most = 1000
	if r := x.try(plan.With(func(p *trial.Plan) { p.Repeats = 2 })); r.OK() || r.failed {
		needed := stats.CleanRunsFor(stats.Wilson(x.natural.Failures, x.natural.Runs).Low)
		plan.Repeats = min(needed, most, int(time.Second/max(x.Pool.Usual(plan.Tests[0]), time.Millisecond)))
	}
	return plan
}
