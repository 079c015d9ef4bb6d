package search

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// allowanceFor returns what one test may cost before all the others have had their first
// turns. Most tests need far less than an equal part of the budget, so it is two.
func allowanceFor(budget time.Duration, tests int) time.Duration {
	const equalParts = 2
	return equalParts * budget / time.Duration(max(1, tests))
}

// isCostly reports whether a run for one test would take it beyond an allowance, or has
// such a test as company. Every test gets its first run, whatever that costs.
func (s *scheduler) isCostly(j job, allowance time.Duration) bool {
	if len(j.lane.tests) != 1 {
		return false
	}
	if j.lane.account == s.timing {
		return !j.lane.isUrgent && j.lane.tests[0].spent > s.clock.allowance/2
	}
	price := s.priceOf(j.plan)
	return slices.ContainsFunc(j.plan.Tests, func(name string) bool {
		t := s.survey.named[trial.TopLevel(name)]
		return t != nil && (t.stage == untimed || t.spent+price > allowance)
	})
}

// nextFirstTurn raises the allowance in steps, so that the cheapest tests are finished first.
// It holds back the costly runs while there are others. In a package's first share they wait
// for the other packages too.
func (s *scheduler) nextFirstTurn() (next job, found bool) {
	s.isHoldingBack = false
	const steps = 4
	for step := min(s.stepsBelowAllowance+1, steps); step >= 0; step-- {
		s.stepsBelowAllowance = step
		isBest := func(j job) bool { return !s.isCostly(j, s.clock.allowance>>step) && !s.hasRunningTest(j.plan) }
		if next, found = s.next(true, isBest); found {
			return next, true
		}
	}
	if next, found = s.next(true, func(j job) bool { return !s.isCostly(j, s.clock.allowance) }); found {
		return next, true
	}
	if next, found = s.next(true, anyJob); !found {
		return next, false
	}
	// A quick run under way can lead to more cheap ones, as a trace does. Beside one that
	// sleeps, the CPUs would stand idle.
	s.isHoldingBack = s.cheapAndQuick > 0 || s.isFirstOfSeveralShares() && s.cheap == 0
	return next, !s.isHoldingBack
}

func (s *scheduler) isFirstOfSeveralShares() bool { return s.share.yields && !s.hasHadShare }

// hasOnlyCostlyRunsLeft reports whether the package should make way for the others.
func (s *scheduler) hasOnlyCostlyRunsLeft() bool {
	return s.isFirstOfSeveralShares() && s.isHoldingBack && s.cheap == 0 && !s.builds.isPending()
}

// hasRunningTest is for keeping copies of a test apart. If they collide, as on a port, it
// takes the whole machine to find that out.
func (s *scheduler) hasRunningTest(plan trial.Plan) bool {
	return slices.ContainsFunc(plan.Tests, func(name string) bool { return s.runsOf[trial.TopLevel(name)] > 0 })
}

func anyJob(job) bool { return true }

// costs is what the scheduler needs to keep costly runs waiting.
type costs struct {
	// cheap counts the first turns under way that are within the allowance.
	cheap, cheapAndQuick int
	// runsOf counts all under way, by top-level test.
	runsOf map[string]int
	// stepsBelowAllowance is how often the allowance was halved for the last run.
	stepsBelowAllowance        int
	isHoldingBack, hasHadShare bool
}

// rated returns a job that is about to start, with whether it is cheap and quick.
func (s *scheduler) rated(j job) job {
	cost := s.CostOf(j.plan)
	j.isCheap = j.isFirst && !s.isCostly(j, s.clock.allowance)
	j.isQuick = cost.IsKnown && cost.Wall < batchTime
	return j
}

func (c *costs) count(j job, change int) {
	for _, name := range j.plan.Tests {
		c.runsOf[trial.TopLevel(name)] += change
	}
	if j.isCheap {
		c.cheap += change
	}
	if j.isCheap && j.isQuick {
		c.cheapAndQuick += change
	}
}
