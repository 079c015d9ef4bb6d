package hunt

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/stats"
)

// weigh makes the best of a sighting that nothing reproduces on demand with a
// line to blame: a condition that makes it likelier, pure chance, or no idea.
func (q *inquiry) weigh() {
	s := q.s
	s.weighedAt = s.times
	if s.kind == hang && !s.hangChecked && q.Match != nil && !q.Match.MatchString(s.text) {
		return
	}
	enough := func(b stats.Block) bool { return b.Failures >= 10 }
	lone := alone(s.test)
	q.sample(lone, q.affordable(lone, time.Second, 5, 300), enough)
	for _, t := range s.promising() {
		if s.explained() {
			break
		}
		b, _ := q.sample(t.condition, q.affordable(t.condition, time.Second, 4, 100), enough)
		if b.Failures > 1 && stats.Fisher(s.natural, b) < 0.01 {
			q.explain(t.condition, rate(b))
		}
	}
	if !s.explained() {
		q.weighChance()
	}
}

func (s *sighting) explained() bool { return s.finding != nil && s.finding.Cause != Unknown }

// promising returns the few disturbances with the best record in the search.
func (s *sighting) promising() []*tally {
	all := slices.DeleteFunc(slices.Collect(maps.Values(s.tallies)), func(t *tally) bool { return t.key() == alone(s.test).key() })
	slices.SortFunc(all, func(a, b *tally) int {
		return cmp.Or(cmp.Compare(stats.Wilson(b.Failures, b.Trials).Low, stats.Wilson(a.Failures, a.Trials).Low), cmp.Compare(a.key(), b.key()))
	})
	return all[:min(len(all), 3)]
}

// weighChance reports a failure that comes by itself.
func (q *inquiry) weighChance() {
	s := q.s
	c := s.first
	switch {
	case s.natural.Failures > 0 && s.suspect.repeatsSafely:
		c = alone(s.test)
		c.count = min(stats.CleanRunsFor(stats.Wilson(s.natural.Failures, s.natural.Trials).Low), 1000)
	case s.manyRepeats != nil:
		c = *s.manyRepeats
	case s.natural.Failures > 0:
		c = alone(s.test)
	case c.count > 1 && !c.disturbed():
		c.count = max(c.count, q.repeatsFor(c, true))
	}
	e := q.confirm(c, alone(s.test), 0.4)
	if !s.solo && (q.err != nil || q.collides(s.first)) {
		return
	}
	if s.solo && !c.disturbed() && len(c.tests) == 1 {
		e.without = s.natural
		if point, found := q.sourceOfChance(c); found {
			f := q.finding(Random, c, e)
			f.at(q.points.Points[point])
			q.record(f, true)
			return
		}
	}
	q.record(q.finding(Unknown, c, e), false)
}

// sourceOfChance returns a reached statement that is random by design. If the
// test also has goroutines or a clock, the rate must not depend on having a
// second CPU, and must be too high for a slip of the scheduler.
func (q *inquiry) sourceOfChance(c condition) (point int, found bool) {
	t := q.s.suspect
	if t.reached == nil {
		// The test may fail too often to have passed its control; it still reached its points.
		if !q.ready(flavour{withPoints: true}) {
			return 0, false
		}
		o, _, _ := q.try(condition{tests: c.tests, withPoints: true})
		t.reached = o.hits
	}
	reached := slices.Sorted(maps.Keys(t.reached))
	sources := slices.DeleteFunc(slices.Clone(reached), func(i int) bool { return q.points.Points[i].Traits&inject.Chance == 0 })
	ranges, _ := q.points.MapRanges(q.ctx, q.tool, q.pkg, reached) // without types there are just fewer sources
	if sources = append(sources, ranges...); len(sources) == 0 {
		return 0, false
	}
	if t.traits(q.points)&(inject.Concurrency|inject.ShortTimer) != 0 {
		oneCPU := c.with(func(c *condition) { c.GOMAXPROCS = 1 })
		if rate(q.s.natural) < 0.01 || !likelier(0.2, 0.7, q.fails(oneCPU)) {
			return 0, false
		}
	}
	return q.likeliestSource(sources), q.err == nil
}

// likeliestSource prefers the product to the test, whose own loops over maps
// are mostly tables of cases, and then the package under test.
func (q *inquiry) likeliestSource(sources []int) int {
	rank := func(i int) (r int) {
		p := q.points.Points[i]
		if strings.HasSuffix(p.Path, "_test.go") {
			r += 2
		}
		if filepath.Dir(p.Path) != q.pkg.Dir {
			r++
		}
		return r
	}
	return slices.MinFunc(sources, func(a, b int) int { return rank(a) - rank(b) })
}

// A margin below this is one that goroutines make themselves, not a timer.
const leastTimer = 400 * time.Microsecond

// causeOf names the cause that a shrunk condition points to.
func (q *inquiry) causeOf(c condition, margin time.Duration, rate float64) Cause {
	var traits inject.Trait
	if q.points != nil {
		traits = q.s.suspect.traits(q.points)
	}
	// A setting is the cause only if it needs no repeats to make the test fail.
	decisive := rate >= reliable && c.count < 2
	clocked, concurrent := traits&(inject.ReadsClock|inject.ShortTimer) != 0, traits&inject.Concurrency != 0
	switch {
	case c.BeforeSecond > 0:
		return Timing
	case c.delays != nil && (clocked && (margin == 0 || margin >= leastTimer) || !concurrent && margin >= leastTimer):
		return Timing
	case c.delays != nil:
		return Interleaving
	case len(c.tests) > 1:
		return Order
	case c.Load.Kind != "" && clocked:
		return Timing
	case (c.Load.Kind != "" || (c.Race || c.GOMAXPROCS > 0) && !decisive) && concurrent && !clocked:
		return Interleaving
	case c.Zone != "" || (c.GOMAXPROCS > 0 || c.GCPercent > 0 || c.Race) && decisive:
		return Environment
	case !c.disturbed() && c.count > 1:
		return Repeat
	default:
		return Unknown
	}
}
