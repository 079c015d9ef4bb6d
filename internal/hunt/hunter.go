package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
)

// hunter is the hunt in one package.
type hunter struct {
	*subject
	Options
	random            *rand.Rand
	firstBuilt, began time.Time
	searchEnd         time.Time
	// longestRun is the user's -timeout.
	longestRun time.Duration
	// firstLimit is for a run of tests whose usual time is not known yet.
	firstLimit time.Duration
	report     func()

	suspects  map[string]*suspect
	sightings []*sighting
	// unattributed is a failure of several tests together, and of none of them.
	unattributed *sighting
	// fatal tests have ended a process; hopeless ones are left out of all orders.
	fatal, hopeless map[string]bool
	suiteTimed      bool

	builder *builder
	points  *inject.Program // nil until it is built
	arms    []*arm
	order   []string // the last that nextOrder made
	queue   []job
	leads   []*lead
	notes   []string
}

func newHunter(s *subject, o Options, budget time.Duration) *hunter {
	firstLimit := max(o.Budget/2, patientLimit)
	o.Budget = max(budget, time.Second)
	h := &hunter{
		subject: s, Options: o, random: rand.New(rand.NewPCG(o.Seed, uint64(o.Shard))), began: time.Now(),
		suspects: map[string]*suspect{}, fatal: map[string]bool{}, hopeless: map[string]bool{},
	}
	h.searchEnd, h.longestRun = h.began.Add(o.Budget+o.extension), s.timeout()
	h.firstLimit = min(firstLimit, h.longestRun)
	for _, name := range s.allTests() {
		h.suspects[name] = &suspect{name: name, harmless: map[string]bool{}}
	}
	for _, name := range s.selected {
		h.suspects[name].selected = true
	}
	h.arms = h.newArms()
	return h
}

// timeout is the user's -timeout, or go test's default.
func (s *subject) timeout() time.Duration {
	limit, _ := time.ParseDuration(s.tool.Flags.Value("timeout"))
	return cmp.Or(max(limit, 0), 10*time.Minute)
}

func (h *hunter) note(format string, args ...any) {
	h.notes = append(h.notes, fmt.Sprintf(format, args...))
}

func (h *hunter) open() []string {
	return slices.DeleteFunc(slices.Clone(h.selected), func(name string) bool { return h.suspects[name].settled })
}

func (h *hunter) hasFinding() bool {
	return slices.ContainsFunc(h.sightings, func(s *sighting) bool { return s.finding != nil })
}

// hasLastWord reports whether some finding will not be bettered by a delay.
func (h *hunter) hasLastWord() bool {
	return slices.ContainsFunc(h.sightings, func(s *sighting) bool { return s.finding != nil && (s.suspect.settled || s.weighedAt > 0) })
}

// done reports whether the search can end before its time.
func (h *hunter) done() bool {
	open := h.open()
	swept := func() bool {
		return !slices.ContainsFunc(open, func(name string) bool { return !h.swept(h.suspects[name]) })
	}
	if h.Brief {
		return len(open) == 0 || h.hasLastWord() || swept() && !slices.ContainsFunc(h.arms, h.owed)
	}
	return len(open) == 0 || time.Since(h.began) > h.Budget && (swept() || h.hasFinding())
}

func (h *hunter) hunt(ctx context.Context) error {
	defer h.builder.stop()
	// What the search finds in its last moment still deserves an inquiry.
	overtime, cancel := context.WithDeadline(ctx, h.searchEnd.Add(max(h.firstLimit, 15*time.Second)))
	defer cancel()
	inquire := func(l *lead) error {
		q := &inquiry{hunter: h, ctx: overtime, s: l.sighting}
		if l.tally != nil {
			q.follow(l.tally.condition)
		} else {
			q.weigh()
		}
		if overtime.Err() != nil {
			return ctx.Err()
		}
		return q.err
	}
	err := h.control(overtime)
	for err == nil && !h.done() {
		var l *lead
		if l, err = h.search(ctx); l == nil {
			break
		}
		err = errors.Join(err, inquire(l))
	}
	if h.Brief && h.hasLastWord() {
		return cmp.Or(ctx.Err(), err)
	}
	for _, l := range h.leads {
		if err == nil && !l.suspect.settled && !l.ignored {
			err = inquire(l)
		}
	}
	for _, s := range h.sightings {
		if err == nil && !s.suspect.settled && !s.ignored && s.times > s.weighedAt {
			err = inquire(&lead{sighting: s})
		}
	}
	return cmp.Or(ctx.Err(), err)
}
