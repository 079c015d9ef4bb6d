package hunt

import (
	"context"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/stats"
)

const (
	// inquiryFloor replaces searchFloor once a hang is known to be one.
	inquiryFloor = 200 * time.Millisecond
	// patientLimit is longer than the time-outs that tests commonly set themselves.
	patientLimit = 6 * time.Second
)

// inquiry looks into one sighting. It runs one copy at a time, with nothing
// beside it, so that what it finds cannot be an effect of the hunt itself.
type inquiry struct {
	*hunter
	ctx  context.Context
	s    *sighting
	runs int
	// err ends the inquiry: after it, no run fails and nothing is concluded.
	err error
}

// try runs a condition once.
func (q *inquiry) try(c condition) (o outcome, f failure, failed bool) {
	floor := searchFloor
	if q.s.kind == hang && q.s.hangChecked {
		floor = inquiryFloor
	}
	return q.tryWithin(c, q.hangLimit(c, floor))
}

func (q *inquiry) tryWithin(c condition, limit time.Duration) (o outcome, f failure, failed bool) {
	if q.err != nil {
		return o, f, false
	}
	if o, q.err = q.run(q.ctx, c, limit); q.err != nil {
		return o, f, false
	}
	q.runs++
	q.learn(o)
	q.report()
	f, failed = q.s.in(o)
	if c.key() == alone(q.s.test).key() {
		q.s.natural = plus(q.s.natural, failed)
	}
	if failed && !q.s.solo {
		q.s.solo, q.s.first = true, c
	}
	return o, f, failed
}

func plus(b stats.Block, failed bool) stats.Block {
	if b.Trials++; failed {
		b.Failures++
	}
	return b
}

func rate(b stats.Block) float64 { return float64(b.Failures) / float64(max(1, b.Trials)) }

func (q *inquiry) fails(c condition) func() bool {
	return func() bool {
		_, _, failed := q.try(c)
		return failed
	}
}

// stillFails reports whether c fails at about the given rate, rather than half of it.
func (q *inquiry) stillFails(c condition, at float64) bool {
	at = min(at, 0.95)
	return likelier(at/2, at, q.fails(c))
}

// affordable returns how many runs fit in a time, within bounds.
func (q *inquiry) affordable(c condition, spend time.Duration, least, most int) int {
	wall, _ := q.expected(c)
	if c.BeforeSecond > 0 {
		wall = max(wall, time.Second)
	}
	if q.s.kind == hang {
		wall = q.hangLimit(c, inquiryFloor)
	}
	return min(max(int(spend/wall), least), most)
}

// mustConfirmNow reports whether further shrinking would leave a slow test too
// little time to be confirmed, which matters more.
func (q *inquiry) mustConfirmNow(c condition) bool {
	const runs = 25
	wall, _ := q.expected(c)
	end, limited := q.ctx.Deadline()
	return limited && time.Until(end) < runs*wall
}

// sample runs a condition n times, or until enough says so. It also returns the
// repeat at which each failure came.
func (q *inquiry) sample(c condition, n int, enough func(stats.Block) bool) (b stats.Block, iterations []int) {
	for b.Trials < n && !enough(b) && q.err == nil {
		_, f, failed := q.try(c)
		if b = plus(b, failed); failed {
			iterations = append(iterations, f.iteration)
		}
	}
	return b, iterations
}

// checkHang gives a hung run much longer. It may turn out slow, or fail in its
// own words, which then describe the sighting better.
func (q *inquiry) checkHang(c condition) {
	usual := q.hangLimit(c, searchFloor)
	o, _, hung := q.tryWithin(c, min(max(patientLimit, 2*usual), q.longestRun))
	own := slices.IndexFunc(o.failures, func(f failure) bool { return f.test == q.s.test })
	switch {
	case q.err != nil:
		return
	case !hung && o.exit.Wall < usual/2:
		// It did not come again. Unless the dump shows the test stuck, it was the
		// machine that stood still.
		if !q.stuck(q.s.failure) {
			q.note("One run of %s was ended after %v, but was not blocked and was quick the next time.", q.s.test, twoFigures(usual))
			q.dismiss()
		}
		return
	case own < 0:
		q.s.suspect.slack = 2 * max(q.s.suspect.slack, 1+int(o.exit.Wall/usual))
		q.dismiss()
		return
	case !hung:
		q.s.told = &o.failures[own]
	}
	q.s.hangChecked = true
	q.s.ignored = q.Match != nil && !q.Match.MatchString(o.failures[own].text)
}

// dismiss forgets a sighting, so that its signature can be sighted afresh.
func (q *inquiry) dismiss() {
	q.s.ignored = true
	q.s.suspect.sightings = slices.DeleteFunc(q.s.suspect.sightings, func(s *sighting) bool { return s == q.s })
}

// evidence is what fresh runs of a condition and of its control showed.
type evidence struct {
	with, without stats.Block
	failure       failure
	// lines counts the passing and the failing runs that printed each line.
	lines logLines
}

// confirm runs a condition and its control in turn. The number of runs is fixed
// first, because a rate found by searching is biased upward.
func (q *inquiry) confirm(c, control condition, expectedRate float64) evidence {
	least, most := 10, 20
	if wall, _ := q.expected(c); wall > time.Second {
		least = 5
	}
	if expectedRate < 0.5 {
		most = min(int(12/max(expectedRate, 0.001)), 500)
	}
	e := evidence{failure: q.s.failure}
	for range q.affordable(c, 2*time.Second, least, most) {
		for i, side := range []*stats.Block{&e.with, &e.without} {
			if i == 1 && control.key() == c.key() {
				break
			}
			o, f, failed := q.try([]condition{c, control}[i])
			if q.err != nil {
				return e
			}
			if *side = plus(*side, failed); failed && i == 0 {
				e.failure = f
			}
			e.lines.add(o, q.s.test, failed)
		}
	}
	return e
}

func (e evidence) significant() bool { return stats.Fisher(e.without, e.with) < 0.01 }

func passed(o outcome, test string) bool {
	return o.run != nil && slices.ContainsFunc(o.run.Attempts, func(a *gotest.Attempt) bool { return a.Test == test && a.Result == gotest.Pass })
}
