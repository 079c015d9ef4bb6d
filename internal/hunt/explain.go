package hunt

import (
	"slices"
	"sync"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/stats"
)

// reliable is the rate from which a condition counts as failing on demand.
const reliable = 0.9

// follow looks into a condition that has failed several times in a row.
func (q *inquiry) follow(c condition) {
	if q.s.kind == hang && !q.s.hangChecked {
		if q.checkHang(c); !q.s.hangChecked || q.s.ignored {
			return
		}
	}
	if q.s.kind == race {
		q.explainRace(c)
		return
	}
	b, _ := q.sample(c, 6, func(b stats.Block) bool {
		return b.Trials-b.Failures > 1 || b.Failures == 3 && b.Trials == 3
	})
	if b.Failures == 0 {
		q.suspectCollision()
	}
	if b.Trials-b.Failures > 1 || q.err != nil {
		return
	}
	if q.failsWheneverAlone() {
		q.explainLoneFailure()
		return
	}
	q.explain(c, reliable)
}

// suspectCollision makes a test's copies take turns once a failure has come
// repeatedly beside other copies and never alone.
func (q *inquiry) suspectCollision() {
	q.s.suspect.serial = q.s.suspect.serial || !q.s.solo && q.s.times >= 4 && q.err == nil
}

// collides reports whether copies that start together bring back a failure that
// has never come alone. A rare flake would not oblige.
func (q *inquiry) collides(c condition) bool {
	const copies = 4
	limit := q.hangLimit(c, 2*searchFloor)
	for range q.affordable(c, time.Second, 2, 20) {
		outcomes := make([]outcome, copies)
		var running sync.WaitGroup
		for i := range outcomes {
			running.Go(func() { outcomes[i], _ = q.run(q.ctx, c, limit) }) // one that cannot run shows nothing
		}
		running.Wait()
		for _, o := range outcomes {
			if _, failed := q.s.in(o); failed {
				q.s.times++
			}
		}
		if q.suspectCollision(); q.s.suspect.serial {
			break
		}
	}
	q.s.weighedAt = q.s.times
	return q.s.suspect.serial
}

func (q *inquiry) failsWheneverAlone() bool {
	c := alone(q.s.test)
	q.sample(c, q.affordable(c, time.Second, 5, 30)-q.s.natural.Trials, func(stats.Block) bool {
		return q.s.natural.Trials-q.s.natural.Failures >= 3
	})
	return q.err == nil && q.s.natural.Failures == q.s.natural.Trials
}

// explain shrinks a condition that fails at about the given rate, and records
// a finding if fresh runs bear it out.
func (q *inquiry) explain(c condition, at float64) {
	before := q.runs
	c = q.simplify(c, at)
	control := c.control(q.s.test)
	if control.key() == c.key() {
		return // nothing is left to blame
	}
	if len(c.tests) == 1 && !c.disturbed() {
		if c.count = q.failingRepeat(c); c.count == 0 {
			return
		}
	}
	var margin time.Duration
	if c.delays != nil && c.BeforeSecond == 0 && at >= 0.5 {
		c, margin = q.shortenStall(c, at)
	}
	shrinkRuns := q.runs - before
	if e := q.confirm(c, control, at); q.err == nil && e.significant() {
		f := q.finding(q.causeOf(c, margin, rate(e.with)), c, e)
		f.Margin, f.ShrinkRuns = Duration(margin), shrinkRuns
		// A setting only makes a failure likely. A delay may yet name its line.
		q.record(f, rate(e.with) >= reliable && (c.delays != nil || f.Cause == Order))
	}
}

// failingRepeat returns the repeat at which the test fails, if it is always about
// the same: that is state carried over. A failure at any repeat is one of chance,
// tried often.
func (q *inquiry) failingRepeat(c condition) int {
	_, at := q.sample(c, 8, func(stats.Block) bool { return false })
	if len(at) < 7 || slices.Min(at) < 2 || slices.Max(at) > slices.Min(at)*5/4 {
		q.s.manyRepeats = &c
		return 0
	}
	return slices.Max(at)
}

// simplify drops each part of a condition that the failure can do without.
func (q *inquiry) simplify(c condition, at float64) condition {
	drop := func(applies bool, change func(*condition)) {
		if !applies || q.mustConfirmNow(c) {
			return
		}
		if simpler := c.with(change); simpler.key() != alone(q.s.test).key() && q.stillFails(simpler, at) {
			c = simpler
		}
	}
	drop(len(c.tests) > 1, func(c *condition) { c.tests = []string{q.s.test} })
	drop(c.Setting != Setting{}, func(c *condition) { c.Setting = Setting{} })
	drop(c.count > 1, func(c *condition) {
		for i := range c.delays {
			c.delays[i].Last /= c.count
		}
		// A later test comes before the next repeat, so it may be the polluter.
		c.count, c.tests = 0, append(others(c.tests, q.s.test), q.s.test)
	})
	for i := range 2 {
		drop(len(c.delays) == 2, func(c *condition) { c.delays = c.delays[i : i+1] })
	}
	for _, hit := range []func(inject.Delay) int{func(d inject.Delay) int { return d.First }, func(d inject.Delay) int { return d.Last }} {
		drop(len(c.delays) == 1 && c.delays[0].First < c.delays[0].Last && c.count < 2, func(c *condition) {
			c.delays[0].First, c.delays[0].Last = hit(c.delays[0]), hit(c.delays[0])
		})
	}
	if len(c.tests) > 1 {
		low := max(min(q.s.naturalRate(), at/3), at/100)
		c = q.fewestTests(c, func(c condition) bool { return likelier(low, min(at, reliable), q.fails(c)) })
	}
	return c
}

// fewestTests keeps the test itself, and as few others as will do.
func (q *inquiry) fewestTests(c condition, holds func(condition) bool) condition {
	all := c.tests
	keeping := func(others []string) condition {
		kept := map[string]bool{q.s.test: true}
		for _, name := range others {
			kept[name] = true
		}
		c.tests = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !kept[name] })
		return c
	}

	return keeping(fewest(others(all, q.s.test), func(others []string) bool { return q.err != nil || holds(keeping(others)) }))
}

// shortenStall finds the margin, and gives the condition a stall well beyond it
// so that it also fails on a slower machine.
func (q *inquiry) shortenStall(c condition, at float64) (condition, time.Duration) {
	found := c.delays[0].For
	for _, d := range c.delays {
		found = max(found, d.For)
	}
	margin := shortest(found, func(d time.Duration) bool {
		return !q.mustConfirmNow(c) && likelier(min(max(q.s.naturalRate(), at/5), at/2), at, q.fails(c.stalledFor(d)))
	})
	stallsPerRepeat := c.stalledFor(1).stall() / time.Duration(c.repeats())
	roomy := twoFigures(min(max(3*margin, 10*time.Millisecond), q.MaxStall/max(1, stallsPerRepeat)))
	if roomy >= margin && !q.mustConfirmNow(c) && q.stillFails(c.stalledFor(roomy), at) {
		return c.stalledFor(roomy), margin
	}
	return c, margin
}

func (q *inquiry) explainRace(c condition) {
	// The detector reports only true races, so the report is the proof.
	if lone := c.with(func(c *condition) { c.tests = []string{q.s.test} }); len(c.tests) > 1 {
		if likelier(0.01, 0.5, q.fails(lone)) {
			c = lone
		} else if likelier(0.01, 0.5, q.fails(c)) {
			c = q.fewestTests(c, func(c condition) bool { return likelier(0.01, 0.7, q.fails(c)) })
		}
	}
	control := c
	if c.Race {
		control.Race = false
	}
	q.record(q.finding(DataRace, c, q.confirm(c, control, reliable)), true)
}

// explainLoneFailure tells a broken test from one that needs others to set it up.
func (q *inquiry) explainLoneFailure() {
	c := alone(q.s.test)
	passes := func(c condition) bool {
		o, _, _ := q.try(c)
		return passed(o, q.s.test)
	}
	all := slices.DeleteFunc(q.allTests(), func(name string) bool { return name != q.s.test && q.fatal[name] })
	last := append(others(all, q.s.test), q.s.test)
	backward := slices.Clone(last)
	slices.Reverse(backward[:len(backward)-1])
	for _, order := range [][]string{all, last, backward} {
		if suite := (condition{tests: order}); len(order) > 1 && passes(suite) {
			before := q.runs
			setUp := q.fewestTests(suite, func(c condition) bool { return likelier(0.01, reliable, func() bool { return passes(c) }) })
			shrinkRuns := q.runs - before
			if e := q.confirm(c, setUp, reliable); q.err == nil && e.significant() {
				f := q.finding(Order, c, e)
				f.needs(others(setUp.tests, q.s.test))
				f.ShrinkRuns = shrinkRuns
				q.record(f, true)
			}
			return
		}
	}
	if e := q.confirm(c, c, reliable); q.err == nil && e.with.Failures == e.with.Trials {
		q.record(q.finding(Always, c, e), true)
	}
}

func others(tests []string, test string) []string {
	return slices.DeleteFunc(slices.Clone(tests), func(name string) bool { return name == test })
}
