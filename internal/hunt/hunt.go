// Package hunt makes a flaky Go test fail on demand, names the cause, and checks
// a fix.
//
// A hunt alternates between two phases. The search runs many conditions side by
// side, and treats what it sees only as leads. An inquiry then takes one lead,
// runs one copy at a time, shrinks the condition, and confirms it against a
// control on fresh runs. Only an inquiry makes a finding.
package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/signature"
	"github.com/flakelab/flakelab/stats"
)

// DefaultMaxStall is the longest stall injected unless the user asks for more.
// A container that has used up its CPU quota stands still for up to 100 ms at a
// time, and on a busy machine a thread can miss two such turns.
const DefaultMaxStall = 250 * time.Millisecond

// Options says what to hunt, and how.
type Options struct {
	Dir      string   // where go commands run; empty for the working directory
	Env      []string // added for go commands
	Packages []string
	Flags    gotest.Flags // -run selects the tests
	Match    *regexp.Regexp
	Budget   time.Duration // for the search; builds do not count
	MaxStall time.Duration
	// Brief ends the hunt at its first finding, or once the likeliest conditions
	// have each had a turn, however long that takes on this machine. It leaves
	// out the race detector.
	Brief bool
	Seed  uint64
	// Shard is taken modulo Shards, so both 0 to N-1 and 1 to N name them all.
	Shard, Shards int
	Out           string // folder for recipes
	Progress      func(done, total int)

	// extension is how long past its budget a hunt may go to finish its sweep.
	extension time.Duration
}

// Result is what a hunt found and what it tried.
type Result struct {
	Format   int        `json:"format"`
	Findings []*Finding `json:"findings"`
	Notes    []string   `json:"notes,omitempty"`
	Tried    []Tried    `json:"tried"`
	// Unexplained counts the tests that ran and have no finding. Each passed at
	// least CleanRuns undisturbed runs, which puts its rate below High.
	Unexplained  int      `json:"tests_without_finding"`
	CleanRuns    int      `json:"clean_runs"`
	High         float64  `json:"high"`
	Points       int      `json:"points_reached"`
	Swept        bool     `json:"likeliest_delays_tried"`
	MaxStall     Duration `json:"max_stall"`
	Seed         uint64   `json:"seed"`
	BuildSeconds float64  `json:"build_seconds"`
	Seconds      float64  `json:"seconds"`
}

// Tried is the number of runs under one kind of condition.
type Tried struct {
	What string `json:"what"`
	Runs int    `json:"runs"`
}

// Hunt searches for failures, and saves a recipe for each. If ctx ends, the
// result holds what was found until then.
func Hunt(ctx context.Context, o Options) (*Result, error) {
	scratch, remove, err := proc.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	subjects, err := findSubjects(ctx, o, scratch)
	if err != nil {
		return nil, err
	}
	return huntIn(ctx, subjects, o)
}

var errNothingRan = errors.New("no selected test ran to an end: each was skipped, or is slower than the budget")

func huntIn(ctx context.Context, subjects []*subject, o Options) (*Result, error) {
	result := &Result{Format: 1, Findings: []*Finding{}, Tried: []Tried{}, Swept: true, MaxStall: Duration(o.MaxStall), Seed: o.Seed}
	o.Shards = max(1, o.Shards)
	var firstBuilt time.Time
	var spent time.Duration
	for i, s := range subjects {
		// One build cannot keep two CPUs busy, so the instrumented one starts with it.
		start, builder := time.Now(), newBuilder(ctx, s)
		builder.start(flavour{withPoints: true})
		if _, err := s.program(ctx, flavour{}); err != nil {
			builder.stop()
			return result, err
		}
		result.BuildSeconds += time.Since(start).Seconds()
		if i == 0 {
			firstBuilt = time.Now()
		}
		h := newHunter(s, o, (o.Budget-spent)/time.Duration(len(subjects)-i))
		h.firstBuilt, h.builder = firstBuilt, builder
		h.report = func() { o.Progress(int(min(spent+time.Since(h.began), o.Budget).Seconds()), int(o.Budget.Seconds())) }
		err := h.hunt(ctx)
		spent += time.Since(h.began)
		result.Seconds = spent.Seconds()
		if err := errors.Join(err, h.addTo(result)); err != nil {
			return result, err
		}
	}
	if len(result.Findings) == 0 && result.Unexplained == 0 && o.Match == nil {
		return result, errNothingRan
	}
	return result, nil
}

// hunter is the hunt in one package.
type hunter struct {
	*subject
	Options
	random            *rand.Rand
	firstBuilt, began time.Time
	searchEnd         time.Time
	// startUp is what a process takes with no test; longestRun is the user's -timeout.
	startUp, longestRun time.Duration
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

// done reports whether the search can end before its time.
func (h *hunter) done() bool {
	open := h.open()
	swept := func() bool {
		return !slices.ContainsFunc(open, func(name string) bool { return !h.swept(h.suspects[name]) })
	}
	if h.Brief {
		return len(open) == 0 || h.hasFinding() || swept() && !slices.ContainsFunc(h.arms, h.owed)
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
	if h.Brief && h.hasFinding() {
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

// control runs the selected tests undisturbed, which also shows how long they
// take. After a crash it goes on with those that had not run.
func (h *hunter) control(ctx context.Context) error {
	control := &arm{name: "undisturbed control", share: 1, next: func(int) (condition, bool) { return condition{}, false }}
	h.arms = append(h.arms, control)
	for rest := h.selected; len(rest) > 0; {
		o, err := h.run(ctx, condition{tests: rest}, h.firstLimit)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if len(o.run.Attempts) == 0 && !o.exit.OK() {
			return fmt.Errorf("%s fails before any test starts (%s):\n%s", h.pkg.ImportPath, o.exit.Status, h.brief(o.failures[0]))
		}
		control.runs++
		h.timeFromSuite(o)
		rest = o.notStarted()
		o.failures = slices.DeleteFunc(o.failures, func(f failure) bool {
			t := h.suspects[f.test]
			if t != nil && f.kind == hang && !h.stuck(f) {
				t.settled, h.hopeless[f.test] = true, true
				h.note("%s was still at work after %v, so nothing is known of it. Give it a larger --budget.", f.test, h.firstLimit)
			}
			return t != nil && t.settled
		})
		if l := h.observe(finished{job: job{condition: o.condition, arm: control}, outcome: o}); l != nil {
			h.leads = append(h.leads, l)
		}
		ran := map[string]bool{}
		for _, a := range o.run.Attempts {
			ran[a.Test] = a.Result != gotest.Skip
		}
		for _, name := range o.tests {
			if known, started := ran[name]; !known && (started || o.exit.OK()) {
				h.suspects[name].settled = true
				h.note("%s is skipped, so nothing is known of it.", name)
			}
		}
	}
	return nil
}

// timeFromSuite shares a run's time among its tests, for those not timed alone.
func (h *hunter) timeFromSuite(o outcome) {
	const process = 2 * time.Millisecond // about what starting one takes
	if h.startUp == 0 {
		h.startUp = process
	}
	var inTests time.Duration
	elapsed := map[string]time.Duration{}
	for _, a := range o.run.Attempts {
		elapsed[a.Root.Test] = max(elapsed[a.Root.Test], time.Duration(a.Elapsed*float64(time.Second)))
	}
	for _, d := range elapsed {
		inTests += d
	}
	unexplained := max(o.exit.Wall-inTests-process, 0) / time.Duration(len(o.tests))
	if o.timedOut() {
		unexplained = 0
	}
	for _, name := range o.tests {
		if t := h.suspects[name]; !t.timed {
			t.usual = elapsed[name] + unexplained
			t.cpu = time.Duration(float64(t.usual) * min(1, o.exit.CPU.Seconds()/o.exit.Wall.Seconds()))
		}
	}
	h.suiteTimed = h.suiteTimed || len(elapsed) >= len(h.suspects)-len(h.hopeless)
}

// addTo saves the findings' recipes and adds this package to the result.
func (h *hunter) addTo(r *Result) (err error) {
	found := map[string]bool{}
	if s := h.unattributed; s != nil && !h.hasFinding() {
		s.solo, h.sightings = true, append(h.sightings, s)
	}
	for _, s := range h.sightings {
		if s.finding == nil && !s.ignored {
			h.leftOver(s)
		}
		if s.finding != nil {
			found[s.test] = true
			r.Findings = append(r.Findings, s.finding)
			err = errors.Join(err, s.finding.save(h.Out, s.signature(s.suspect.harmless)))
		}
	}
	for _, name := range h.selected {
		t := h.suspects[name]
		if clean := t.plain.Trials - t.plain.Failures; !found[name] && clean > 0 {
			if r.Unexplained++; r.Unexplained == 1 || clean < r.CleanRuns {
				r.CleanRuns = clean
			}
			r.High = max(r.High, stats.UpperBound(t.plain.Failures, t.plain.Trials))
			r.Points += len(t.reached)
			r.Swept = r.Swept && (t.sweep != nil && t.sweep.coreDone() || h.swept(t))
		}
	}
	for _, a := range h.arms {
		i := slices.IndexFunc(r.Tried, func(t Tried) bool { return t.What == a.name })
		if i < 0 {
			i, r.Tried = len(r.Tried), append(r.Tried, Tried{What: a.name})
		}
		r.Tried[i].Runs += a.runs
	}
	slices.SortFunc(r.Tried, func(a, b Tried) int { return cmp.Or(b.Runs-a.Runs, cmp.Compare(a.What, b.What)) })
	r.Notes = append(r.Notes, h.notes...)
	return err
}

// leftOver accounts for a failure that no inquiry has explained. None is dropped
// in silence, unless it is a slip on the way to one that was.
func (h *hunter) leftOver(s *sighting) {
	switch {
	case h.Match != nil && !h.Match.MatchString(s.text):
	case s.suspect.settled && s.first.disturbed():
	case !s.suspect.settled && (s.solo || !s.suspect.serial && s.times < 4):
		q := &inquiry{hunter: h, s: s}
		s.finding = q.finding(Unknown, s.first, evidence{failure: s.failure})
	case s.suspect.settled:
		h.note("%s also failed in another way: %s", s.test, signature.Of(s.text))
	default:
		h.note("%s failed %d times beside other copies and never on its own, which is not held against it. Copies may share a port or a file. It said: %s",
			s.test, s.times, signature.Of(s.text))
	}
}
