package hunt

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
)

// searchFloor is the least time after which a run counts as hung.
const searchFloor = 500 * time.Millisecond

// job is a run that the search wants.
type job struct {
	condition
	arm *arm
	// varied is set on variations, which are not varied again.
	varied bool
	// A diagnosis waits for the runs that follow up its sighting, and for the
	// core of its test's sweep.
	awaited *sighting
	core    bool
}

type finished struct {
	job
	outcome outcome
	cpus    float64
	charged time.Duration
	err     error
}

// lead is a reason to stop searching and look closer: a condition that has
// failed several times in a row, or with none, a sighting that has had its time.
type lead struct {
	*sighting
	tally *tally
}

// search runs conditions side by side until it has a lead, the time is up or no
// test is open. Only this goroutine touches the hunter's state.
func (h *hunter) search(ctx context.Context) (found *lead, err error) {
	ctx, cancel := context.WithDeadline(ctx, h.searchEnd)
	defer cancel()
	results := make(chan finished)
	tick := time.NewTicker(20 * time.Millisecond) // for builds that end and sightings that ripen
	defer tick.Stop()
	running, busy := 0, 0.0
	for ctx.Err() == nil || running > 0 {
		for ctx.Err() == nil && h.hasRoom(running, busy) {
			j, ok := h.nextJob()
			if !ok {
				break
			}
			r := h.admit(j)
			running, busy = running+1, busy+r.cpus
			limit := h.hangLimit(j.condition, searchFloor)
			go func() {
				r.outcome, r.err = h.run(ctx, j.condition, limit)
				results <- r
			}()
		}
		select {
		case r := <-results:
			running, busy = running-1, busy-r.cpus
			h.release(r)
			if r.err != nil && ctx.Err() == nil {
				err = r.err
			} else if r.err != nil {
				h.queue = append(h.queue, r.job) // cut short, so it is still to do
			} else if l := h.observe(r); l != nil {
				h.leads = append(h.leads, l)
			}
		case <-tick.C:
			h.report()
			h.considerRaceBuild()
		}
		if found == nil {
			found = h.nextLead()
		}
		if found != nil || err != nil || h.done() {
			cancel()
		}
	}
	return found, err
}

// hasRoom counts CPUs, not processes: runs that mostly sleep can share one.
func (h *hunter) hasRoom(running int, busy float64) bool {
	if running > 0 && slices.ContainsFunc(h.open(), func(name string) bool { return h.suspects[name].serial }) {
		return false
	}
	if h.building(flavour{withPoints: true}) {
		busy++ // delays are the best lever, so their build gets a CPU
	}
	return len(h.open()) > 0 && (running == 0 || busy < float64(h.machine.UsableCPUs)-0.25)
}

func (h *hunter) nextJob() (job, bool) {
	relevant := func(c condition) bool {
		return slices.ContainsFunc(c.tests, func(name string) bool { return h.suspects[name].selected && !h.suspects[name].settled })
	}
	for len(h.queue) > 0 {
		j := h.queue[0]
		if h.queue = h.queue[1:]; relevant(j.condition) {
			return j, true
		}
	}
	slices.SortStableFunc(h.arms, func(a, b *arm) int { return cmp.Compare(a.used(), b.used()) })
	for _, a := range h.arms {
		if time.Since(h.began) < a.after || a.atOnce > 0 && a.running >= a.atOnce {
			continue
		}
		for range 4 * h.Shards {
			c, ok := a.next(a.asked)
			if !ok {
				break
			}
			if a.asked++; relevant(c) && (!a.sharded || h.mine(c.key())) {
				return job{condition: c, arm: a, core: c.delays != nil && c.BeforeSecond == 0 && !h.suspects[c.tests[0]].sweep.coreDone()}, true
			}
		}
	}
	return job{}, false
}

// admit charges a run to its arm in advance, so that an arm of slow runs cannot
// take every CPU before the first has ended.
func (h *hunter) admit(j job) finished {
	const leastShare = 1.0 / 8
	wall, cpu := h.expected(j.condition)
	if j.BeforeSecond > 0 {
		wall += time.Second / 2
	}
	r := finished{job: j, cpus: min(max(float64(cpu)/float64(wall), leastShare), 1)}
	if j.Load.Kind != "" {
		r.cpus = 1
	}
	r.charged = time.Duration(r.cpus * float64(wall))
	h.account(r.job, +1)
	j.arm.spent += r.charged
	return r
}

func (h *hunter) release(r finished) {
	h.account(r.job, -1)
	if r.err == nil {
		r.arm.runs++
		r.arm.spent += max(0, time.Duration(r.cpus*float64(r.outcome.exit.Wall))-r.charged)
	}
}

func (h *hunter) account(j job, change int) {
	j.arm.running += change
	if j.awaited != nil {
		j.awaited.suspect.awaited += change
	} else if j.core {
		h.suspects[j.tests[0]].awaited += change
	}
}

// observe takes in one run of the search.
func (h *hunter) observe(r finished) (found *lead) {
	o := r.outcome
	h.learn(o)
	if o.withPoints && o.delays == nil {
		h.profiled(o) // what fails in this control is no finding
		return nil
	}
	if !h.suiteTimed && len(o.tests) > len(h.selected) {
		h.timeFromSuite(o)
	}
	for _, f := range o.failures {
		if f.kind == crash || f.kind == hang {
			h.fatal[f.test] = true
			h.hopeless[f.test] = h.hopeless[f.test] || f.kind == hang && !slices.Contains(h.selected, f.test)
		}
		h.sight(f, r)
	}
	if rest := o.notStarted(); rest != nil && r.arm.goesOn {
		h.queue = append(h.queue, job{condition: o.with(func(c *condition) { c.tests = rest }), arm: r.arm})
	}
	for _, s := range h.sightings {
		t := s.tallies[o.key()]
		if t == nil || s.suspect.settled || s.ignored {
			continue
		}
		t.Trials++
		if _, failed := s.in(o); !failed {
			if t.streak > 0 && t.Failures == t.streak && !r.varied && s.naturalRate() < 0.2 {
				for _, c := range h.variations(o.condition) {
					h.queue = append(h.queue, job{condition: c, arm: r.arm, varied: true, awaited: s})
				}
			}
			t.streak = 0
			continue
		}
		t.Failures++
		if t.streak++; t.examined {
			continue
		} else if t.streak >= s.streakNeeded(o.condition) {
			t.examined, found = true, &lead{s, t}
		} else {
			h.queue = slices.Insert(h.queue, 0, job{condition: o.condition, arm: r.arm, varied: r.varied, awaited: s})
		}
	}
	return found
}

// sight files a failure under its signature.
func (h *hunter) sight(f failure, r finished) {
	t, o := h.suspects[f.test], r.outcome
	// A hang cut short may yet turn into the failure that the user saw.
	if t == nil || !t.selected || t.settled || h.Match != nil && f.kind != hang && !h.Match.MatchString(f.text) {
		return
	}
	if f.outside && len(o.tests) > 1 {
		// Running each test alone will show whose doing it is.
		if h.unattributed == nil && len(o.tests) <= len(h.selected) {
			h.unattributed = &sighting{failure: f, suspect: t, first: o.condition, at: time.Now()}
		}
		return
	}
	s := t.sightingOf(f)
	if s == nil {
		s = &sighting{failure: f, suspect: t, first: o.condition, at: time.Now(), match: h.Match, tallies: map[uint64]*tally{}}
		t.sightings, h.sightings = append(t.sightings, s), append(h.sightings, s)
		r.arm.promising = true
	}
	s.times++
	if o.solo && !s.solo {
		s.solo, s.first = true, o.condition
	}
	const maxTallies = 2000
	if s.tallies[o.key()] == nil && len(s.tallies) < maxTallies {
		s.tallies[o.key()] = &tally{condition: o.condition}
	}
}

// naturalRate is the best guess at how often the test fails when left alone.
func (s *sighting) naturalRate() float64 {
	b := s.natural
	if t := s.tallies[alone(s.test).key()]; t != nil {
		b.Failures, b.Trials = b.Failures+t.Failures, b.Trials+t.Trials
	}
	return float64(b.Failures) / float64(b.Trials+2)
}

// streakNeeded is the run of failures that the natural rate would rarely give.
func (s *sighting) streakNeeded(c condition) int {
	if s.kind == hang || s.kind == race || len(c.tests) > 1 {
		return 1 // these are slow to repeat, or proof in themselves
	}
	if !c.disturbed() {
		return 2
	}
	return min(max(2, int(math.Ceil(math.Log(0.005)/math.Log(s.naturalRate())))), 12)
}

// nextLead returns a waiting lead, or a sighting for which the delays that could
// name a line have been tried, or which has waited a fifth of the budget.
func (h *hunter) nextLead() *lead {
	for len(h.leads) > 0 {
		l := h.leads[0]
		if h.leads = h.leads[1:]; !l.suspect.settled && !l.ignored {
			return l
		}
	}
	for _, s := range h.sightings {
		// A finding without a line stands once it has been weighed. But failing when
		// repeated says nothing of how a test fails in CI, so delays get their turn.
		if s.weighedAt > 0 && s.explained() && (s.finding.Cause != Repeat || h.swept(s.suspect)) {
			s.suspect.settled = true
		}
		if s.weighedAt == 0 && !s.suspect.settled && !s.ignored && (h.swept(s.suspect) || time.Since(s.at) > h.Budget/5) {
			return &lead{sighting: s}
		}
	}
	return nil
}

// swept reports whether a test's most telling delays, and what they led to, have run.
func (h *hunter) swept(t *suspect) bool {
	switch {
	case t.awaited > 0 || slices.ContainsFunc(h.queue, func(j job) bool { return j.core || j.awaited != nil }):
		return false
	case t.sweep == nil:
		return t.profiles >= maxProfiles || h.failed(flavour{withPoints: true})
	default:
		return t.sweep.coreDone() || t.traits(h.points)&^(inject.Chance|inject.Ranges) == 0
	}
}
