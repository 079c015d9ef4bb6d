package search

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// scheduler is the search of one package. Only the goroutine that calls search
// touches it: runs, builds and diagnoses post what they have to say to the inbox.
type scheduler struct {
	*pool.Pool
	options Options
	clock   *clock
	share   share
	inbox   inbox

	timing   *account // the runs that time each test alone
	accounts []*account
	survey   *survey
	cases    *cases
	builds   builds
	running  int

	notes []string
	// isSpent is set once more time would be of no use.
	isSpent bool
	// wasStuck is set if a share has ended early, with nothing that could run in it.
	wasStuck bool
	// err says why the package could not be searched.
	err error
}

// inbox holds functions for the scheduler's goroutine to call.
type inbox struct {
	mu     sync.Mutex
	posts  []func()
	signal chan struct{}
}

func (in *inbox) post(f func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.posts = append(in.posts, f)
	select {
	case in.signal <- struct{}{}:
	default:
	}
}

func (in *inbox) deliver() {
	in.mu.Lock()
	posts := in.posts
	in.posts = nil
	in.mu.Unlock()
	for _, f := range posts {
		f()
	}
}

func newScheduler(p *pool.Pool, o Options, clock *clock) *scheduler {
	s := &scheduler{Pool: p, options: o, clock: clock, inbox: inbox{signal: make(chan struct{}, 1)}, err: p.Err}
	s.timing = s.addAccount(Profile{Name: "each test alone", Share: 6}, nil, true)
	for _, strategy := range o.Strategies {
		s.addAccount(strategy.Profile(), strategy, slices.Contains(o.Essential, strategy))
	}
	s.survey = newSurvey(s, Known{
		MaxStall: o.MaxStall, CPUs: p.Machine.CPUs, HasRace: p.HasRace, CostOf: p.CostOf,
		Random: rand.New(rand.NewPCG(o.Seed, uint64(o.Shard%o.Shards))), shard: o.Shard, shards: o.Shards,
	})
	s.cases = newCases(s)
	for _, outcome := range o.Earlier[p] {
		s.cases.observe(outcome)
	}
	return s
}

func (s *scheduler) addAccount(profile Profile, strategy Strategy, isEssential bool) *account {
	a := &account{Profile: profile, strategy: strategy, isEssential: isEssential, spentOn: map[*test]time.Duration{}}
	s.accounts = append(s.accounts, a)
	return a
}

func (s *scheduler) close() {
	for _, a := range s.accounts {
		for _, l := range a.lanes {
			l.drop()
		}
	}
}

func (s *scheduler) note(text string) {
	if !slices.Contains(s.notes, text) {
		s.notes = append(s.notes, text)
	}
}

func (s *scheduler) canUseMoreTime() bool { return s.err == nil && !s.isSpent }

func (s *scheduler) isUnfinished() bool { return !s.survey.isComplete(false) }

// search uses one share of the budget.
func (s *scheduler) search(ctx context.Context, share share) error {
	if s.err != nil || share.length() <= 0 {
		return ctx.Err()
	}
	s.share = share
	searching, stop := context.WithCancel(ctx)
	defer stop()
	s.buildFirst(searching)
	for s.err == nil && ctx.Err() == nil && !s.isOver() {
		changed := s.Changed()
		s.survey.advance()
		s.cases.advance(ctx, false)
		s.startRuns(searching)
		if s.isIdle() && !s.builds.isPending() {
			// The plans that are left may fit into a larger share, but get only one more.
			s.isSpent, s.wasStuck = s.wasStuck || !s.isUnfinished(), true
			break
		}
		s.wait(ctx, changed)
	}

	stop()
	for s.cases.advance(ctx, true); !s.isIdle() || s.builds.isPending(); s.cases.advance(ctx, true) {
		<-s.inbox.signal
		s.inbox.deliver()
	}
	return ctx.Err()
}

func (s *scheduler) isIdle() bool { return s.running == 0 && s.cases.busy == 0 }

// wait returns when there may be something to do.
func (s *scheduler) wait(ctx context.Context, roomChanged <-chan struct{}) {
	const tick = 100 * time.Millisecond
	untilEnd := s.share.end - s.clock.spent()
	if untilEnd <= 0 {
		untilEnd = tick
	}
	wait := func() {
		select {
		case <-s.inbox.signal:
		case <-roomChanged:
		case <-time.After(min(tick, untilEnd)):
		case <-ctx.Done():
		}
	}
	if s.isIdle() {
		s.clock.waitForBuild(wait)
	} else {
		wait()
	}
	s.inbox.deliver()
	s.clock.report()
}

// isOver reports whether the package should get no more runs of the search.
func (s *scheduler) isOver() bool {
	// Once every test has a finding, what is not essential gets this much longer.
	const grace = 5 * time.Second
	now := s.clock.spent()
	switch {
	case now >= s.share.endEssential || s.options.StopAtFirst && s.hasUrgentFinding():
		return true
	case !s.survey.isComplete(true):
		return false
	case now >= s.share.end:
		return !s.cases.hasSightingsWaiting() // overtime is for them too
	case s.cases.hasWork():
		return false
	case s.cases.allFoundAt.IsZero():
		return s.share.yields && s.survey.isComplete(false)
	}
	s.isSpent = s.survey.isComplete(false) || time.Since(s.cases.allFoundAt) > grace
	return s.isSpent
}

func (s *scheduler) hasUrgentFinding() bool {
	return slices.ContainsFunc(s.cases.all, func(c *candidate) bool { return c.finding != nil && c.finding.IsUrgent(s.options.Match != nil) })
}

// job is a plan, and the lane that it came from.
type job struct {
	lane    *lane
	plan    trial.Plan
	isFirst bool
}

func (s *scheduler) startRuns(ctx context.Context) {
	for s.HasRoomFor(trial.Plan{}) {
		next, found := s.next(true)
		if !found {
			s.considerRaceBuild(ctx, true)
		}
		if !found && s.wantsLaterTurns() {
			next, found = s.next(false)
		}
		if !found || !s.start(ctx, next) {
			break
		}
	}
	s.considerRaceBuild(ctx, false)
}

// wantsLaterTurns leaves the machine to diagnoses, and keeps time and room for first
// turns that cannot start yet.
func (s *scheduler) wantsLaterTurns() bool {
	now := s.clock.spent()
	switch {
	case now >= s.share.end || s.cases.busy > 0:
		return false
	case s.survey.isComplete(false):
		return true
	case s.builds.isPending() && (s.share.yields || now > (s.share.start+s.share.end)/2):
		return false // the clock stops if nothing runs
	default:
		return s.running < s.Machine.MostRuns/2
	}
}

// next chooses the strategy that would have had least of its share after the run.
func (s *scheduler) next(isFirst bool) (next job, found bool) {
	var least float64
	for _, a := range s.accounts {
		if a.AtOnce > 0 && a.running >= a.AtOnce {
			continue
		}
		if candidate, has := s.nextOf(a, isFirst); has {
			if used := (a.spent + s.priceOf(candidate.plan)).Seconds() / a.Share; !found || used < least {
				next, found, least = candidate, true, used
			}
		}
	}
	return next, found
}

func (s *scheduler) nextOf(a *account, isFirst bool) (next job, found bool) {
	for _, l := range a.lanes {
		if isFirst && len(l.first) == 0 || found && !l.goesBefore(next.lane) {
			continue
		}
		if plan, has := s.peekUseful(l, isFirst); has && s.canStart(job{l, plan, isFirst}) {
			next, found = job{l, plan, isFirst}, true
		}
	}
	return next, found
}

// peekUseful passes over the plans that can show nothing any more.
func (s *scheduler) peekUseful(l *lane, isFirst bool) (trial.Plan, bool) {
	const triesInLaterTurns = 8 // they need not end
	for try := 0; isFirst || try < triesInLaterTurns; try++ {
		plan, has := l.peek(isFirst)
		if !has {
			return plan, false
		}
		plan, isUseful := s.survey.trimmed(plan, l.account.Scope)
		if isUseful && !s.builds.hasFailed(plan.Build()) && (isFirst || s.survey.hasTestWithoutFinding(plan)) {
			return plan, true
		}
		l.advance()
	}
	l.later = nil
	return trial.Plan{}, false
}

func (s *scheduler) canStart(j job) bool {
	end, cost := s.share.end, s.CostOf(j.plan)
	if j.isFirst && j.lane.account.isEssential {
		end = s.share.endEssential
	}
	_, diagnosing := s.Running()
	switch {
	case !s.builds.isReady(j.plan.Build()) || s.clock.spent()+cost.Wall > end:
		return false
	case !cost.IsKnown && j.lane.inFirst+j.lane.inLater > 0:
		return false // it may take any time, so one is enough
	case j.plan.Load == busyProcesses.Load && diagnosing > 0:
		return false // it would disturb the measurement
	default:
		return s.HasRoomFor(j.plan)
	}
}

// priceOf returns the time for which a run will take the whole machine's attention.
func (s *scheduler) priceOf(plan trial.Plan) time.Duration {
	cost := s.CostOf(plan)
	if !cost.IsKnown {
		cost.CPU += 10 * time.Millisecond
	}
	return s.price(plan, cost.Wall, cost.CPU)
}

func (s *scheduler) price(plan trial.Plan, wall, cpu time.Duration) time.Duration {
	if plan.Load == busyProcesses.Load {
		const timeToStart = 100 * time.Millisecond
		return timeToStart + 3*wall
	}
	if plan.BeforeSecond > 0 {
		wall += time.Second / 2
	}
	if s.Adapted(plan).Home {
		return wall // such runs take turns
	}
	return max(cpu/time.Duration(s.Machine.CPUs), wall/time.Duration(s.Machine.MostRuns))
}

// start charges a run in advance, so that a lane of slow runs cannot take all the
// room before its first has ended.
func (s *scheduler) start(ctx context.Context, j job) (started bool) {
	slot := s.Take(j.plan)
	if slot == nil {
		return false
	}
	charged := s.priceOf(j.plan)
	j.lane.advance()
	j.lane.charge(charged)
	s.count(j, +1)
	go func() {
		outcome, err := slot.Run(ctx)
		s.inbox.post(func() {
			s.count(j, -1)
			switch {
			case err == nil:
				j.lane.charge(s.price(j.plan, outcome.Wall, outcome.CPU) - charged)
				s.finish(j, outcome)
			case ctx.Err() == nil:
				s.err = err
			case j.isFirst:
				j.lane.first = slices.Insert(j.lane.first, 0, j.plan) // cut short, so it is still to do
			}
		})
	}()
	return true
}

func (s *scheduler) count(j job, change int) {
	s.running += change
	j.lane.account.running += change
	if j.isFirst {
		j.lane.inFirst += change
	} else {
		j.lane.inLater += change
	}
}

func (s *scheduler) finish(j job, o trial.Outcome) {
	j.lane.account.runs++
	s.survey.observe(o)
	switch {
	case j.lane.isDropped:
	case j.lane.then != nil:
		j.lane.then(o)
	default:
		s.cases.observe(o)
		if rest, wasCutShort := withoutFatalTests(j.plan, o); wasCutShort && j.isFirst {
			j.lane.first = append(j.lane.first, rest)
		}
		if j.isFirst && failedBeforeItsHold(o) && !j.lane.repeated[j.plan.Key()] {
			j.lane.first, j.lane.repeated[j.plan.Key()] = append(j.lane.first, j.plan), true
		}
	}
}

// failedBeforeItsHold reports whether a run has said nothing about its hold.
func failedBeforeItsHold(o trial.Outcome) bool {
	return !o.OK() && o.Plan.Holds != nil && o.Hits[o.Plan.Holds[0].Point] < o.Plan.Holds[0].First
}

// withoutFatalTests returns a plan without the tests that ended its process, and so
// hid what the others would do.
func withoutFatalTests(plan trial.Plan, o trial.Outcome) (rest trial.Plan, wasCutShort bool) {
	for _, f := range o.Failures {
		if f.EndsProcess() && !f.Outside && plan.Runs(f.Test) {
			plan.Tests, wasCutShort = plan.Others(f.Test), true
		}
	}
	return plan, wasCutShort && len(plan.Tests) > 0
}
