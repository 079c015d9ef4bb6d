package diagnose

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Options is what every diagnosis of a package shares.
type Options struct {
	Pool     *pool.Pool
	MaxStall time.Duration
	// RemoteFrom is the margin from which a failure is remote.
	RemoteFrom time.Duration
	// Match, if set, accepts the failures that the user has asked for.
	Match func(trial.Failure) bool
	// Observe is given every run, which may show another failure.
	Observe func(trial.Outcome)
}

// FailedRun is a run that has shown a failure.
type FailedRun struct {
	trial.Failure
	Plan       trial.Plan
	Started    time.Time
	Overlapped bool
	// Hits counts those of the plan's first hold.
	Hits int
}

// FailedRunIn returns the failed run for one of an outcome's failures.
func FailedRunIn(o trial.Outcome, f trial.Failure) FailedRun {
	s := FailedRun{Failure: f, Plan: o.Plan, Started: o.Started, Overlapped: o.Overlapped}
	if o.Plan.Holds != nil {
		s.Hits = o.Hits[o.Plan.Holds[0].Point]
	}
	return s
}

// condition returns the plan without what only served that run.
func (s FailedRun) condition() trial.Plan {
	return s.Plan.With(func(p *trial.Plan) {
		p.Trace, p.Watch, p.Limit, p.NoDeadline, p.Home, p.SharedTemp = false, nil, 0, false, false, false
	})
}

// Case is the diagnosis of one failure. It is given the failed runs one by
// one, and then concluded. It is not safe for concurrent use.
type Case struct {
	Options
	// failure is the latest of them, or for a hang the one that was waited for longest.
	failure trial.Failure
	// Finding is nil until a conclusion has been reached, and if it was that the
	// test is not at fault.
	Finding *Finding
	Notes   []string
	// IsConcluded is set while nothing has been learnt since the last conclusion.
	IsConcluded bool
	// HasCleared is set while all that is known says that the test is not at fault.
	HasCleared bool

	observations
	hang hangCheck
	// blamed holds the quirks that turned out to be behind some failed runs.
	blamed     pool.Quirk
	shrinkRuns int
	readsClock Answer // in the user's code
	// wasCutShort is set if the time ended while the last failed run was followed.
	wasCutShort bool
	// hasTimedOut is set once a run has, so that others may be as slow.
	hasTimedOut bool
}

// observations is all that is void once a quirk has been blamed.
type observations struct {
	// weakPlans have shown the failure, but do not bring it on demand.
	weakPlans    []weakPlan
	explanations []explanation // the best first
	followed     map[string]int
	natural      trial.Count
	seenUnheld   bool
	// seenOnRealClock is set once it has failed with no time skipped. Until then it is
	// only a lead.
	seenOnRealClock bool
	// seenOnTodaysClock is the same for a clock that is not set.
	seenOnTodaysClock bool
	// startedInSecond is how far into a second the last such run began.
	startedInSecond time.Duration
	// keepsRealClock is set once an explanation has not held there.
	keepsRealClock                 bool
	hasTriedChoices, hasSoughtSeed bool
	hasTriedTimeOfDay              bool
	// seenAlone is set once it has failed with no other run under way.
	seenAlone bool
	// isScreened is set once it has been checked against plain go test.
	isScreened     bool
	variationsLeft int
}

type weakPlan struct {
	plan  trial.Plan
	count trial.Count
}

// NewCase returns the case of a failure, which has yet to be followed.
func NewCase(o Options, f trial.Failure) *Case {
	return &Case{Options: o, failure: f, observations: newObservations()}
}

// Only so many failed runs that do not come again get variations, and the first few choices.
const failedRunsToVary, failedRunsToChoose = 6, 3

func newObservations() observations {
	return observations{followed: map[string]int{}, variationsLeft: failedRunsToVary}
}

// Failure returns how the test failed.
func (c *Case) Failure() trial.Failure {
	if c.hang.ending != nil {
		return *c.hang.ending
	}
	return c.failure
}

// IsUnwanted reports whether a hang turned out not to be what the user asked for.
func (c *Case) IsUnwanted() bool { return c.hang.isUnwanted }

// UnrepeatedHangs returns how often the test seemed to hang, and did not do so again
// when it was given more time.
func (c *Case) UnrepeatedHangs() int { return c.hang.unrepeated }

// IsSettled reports whether no other failed run could give a better explanation.
func (c *Case) IsSettled() bool {
	return c.hang.isUnwanted || len(c.explanations) > 0 && c.explanations[0].rank <= byChoiceOrClock
}

// Wants reports whether following a failed run could improve the diagnosis.
func (c *Case) Wants(s FailedRun) bool {
	if c.IsSettled() || c.isBlamedOnQuirk(s) {
		return false
	}
	if s.Plan.Holds == nil {
		const triesOfAKind = 3
		return c.followed[kindOf(s.Plan)] < triesOfAKind
	}
	best, isHeld := c.bestHold()
	return !isHeld || best.margin > trial.ShortestStall || best.rate < reliable || best.obscurity() > 0
}

// kindOf is equal for plans that provoke a test in the same way.
func kindOf(p trial.Plan) string {
	return fmt.Sprint(len(p.Tests) > 1, p.Repeats > 1, p.Instrumented, p.Setting, p.Choices != nil, p.Clock.IsSet())
}

// FailedRunsAtOnce returns how many failed runs Follow should be given. Once a margin is
// known, one run each shows that they have no narrower one.
func (c *Case) FailedRunsAtOnce() int {
	if best, isHeld := c.bestHold(); isHeld && best.rate >= reliable {
		return 10
	}
	return 1
}

// Follow tries to make the failure come on demand under the condition of each
// failed run, and if it does, shrinks that condition.
func (c *Case) Follow(ctx context.Context, failedRuns ...FailedRun) error {
	x := &experiment{Case: c, ctx: ctx}
	before := c.summary()
	for i, s := range x.mayBeNarrower(failedRuns) {
		if i == 0 || c.Wants(s) && !x.isHurried(s.Plan) {
			x.follow(s)
		}
	}
	c.shrinkRuns += x.runs
	c.IsConcluded = c.IsConcluded && c.summary() == before
	c.wasCutShort = x.err != nil
	if c.wasCutShort || len(c.weakPlans)+len(c.explanations) > 0 {
		c.HasCleared = false
	}
	return x.err
}

// summary changes whenever another conclusion could follow.
func (c *Case) summary() string {
	if len(c.explanations) > 0 {
		return fmt.Sprint(c.explanations[0].plan.Key())
	}
	// Conclusions from weak plans alone are costly, so they wait for twice as many.
	doublings := 0
	for n := len(c.weakPlans); n > 0; n /= 2 {
		doublings++
	}
	return fmt.Sprint(doublings, c.seenAlone, c.blamed, c.hang.unrepeated)
}

// mayBeNarrower drops the failed runs whose holds pass when cut below the best margin.
func (x *experiment) mayBeNarrower(failedRuns []FailedRun) (kept []FailedRun) {
	var held []FailedRun
	var plans []trial.Plan
	for _, s := range failedRuns {
		if plan := x.narrower(s.condition()); len(failedRuns) > 1 && plan.Key() != s.Plan.Key() {
			held, plans = append(held, s), append(plans, plan)
		} else {
			kept = append(kept, s)
		}
	}
	for i, r := range x.tryAll(plans) {
		if r.failed {
			kept = append(kept, held[i])
		}
	}
	return kept
}

func (x *experiment) follow(s FailedRun) {
	plan := s.condition()
	if plan.Holds == nil {
		x.followed[kindOf(plan)]++
	}
	plan, isFair := x.withFairClock(plan)
	if !isFair || s.Kind == trial.Hang && !x.confirmHang(s, plan) || x.screenRepeats(s) {
		return
	}
	x.noteClockOf(plan, s.Started)
	x.seenUnheld = x.seenUnheld || !plan.IsSteered() && !plan.SkipIdle
	plan.SkipIdle = plan.SkipIdle && !x.keepsRealClock
	x.seenAlone = x.seenAlone || !s.Overlapped

	switch {
	case s.Kind == trial.Race:
		x.explainRace(plan)
	case plan.IsAlone():
		x.addWeakPlan(plan, trial.Count{})
		x.explainLoneFailure(plan)
	case x.canOutrank(plan):
		x.followProvoked(plan, s.Hits)
	}
}

// noteClockOf is given each plan that has failed.
func (o *observations) noteClockOf(plan trial.Plan, started time.Time) {
	o.seenOnRealClock = o.seenOnRealClock || !plan.SkipIdle
	if !plan.Clock.IsSet() {
		o.seenOnTodaysClock, o.startedInSecond = true, time.Duration(started.Nanosecond())
	}
}

func (x *experiment) followProvoked(seen trial.Plan, hits int) {
	plan := x.narrower(seen)
	isReliable, count := x.measureReliability(plan)
	isAsSeen := plan.Key() == seen.Key()
	switch {
	case isReliable:
		x.explain(plan, reliable)
		return
	case isAsSeen || count.Failures > 0:
		x.addWeakPlan(plan, count)
	}
	if !isAsSeen || len(x.explanations) > 0 && x.explanations[0].rank <= narrowHold || x.tryVariations(plan, hits) {
		return
	}
	// If several plans come to nothing, the failure may need none of them.
	const weakPlansBeforeScreening = 3
	if len(x.weakPlans) >= weakPlansBeforeScreening && !x.isScreened {
		x.explainLoneFailure(x.undisturbed(plan))
	}
}

func (c *Case) addWeakPlan(plan trial.Plan, count trial.Count) {
	const mostWeakPlans = 1000
	i := slices.IndexFunc(c.weakPlans, func(l weakPlan) bool { return l.plan.Key() == plan.Key() })
	if i >= 0 && count.Runs > 0 {
		c.weakPlans[i].count = c.weakPlans[i].count.Plus(count)
	} else if len(c.weakPlans) < mostWeakPlans {
		c.weakPlans = append(c.weakPlans, weakPlan{plan, count})
	}
}

// undisturbed returns the plan that runs the failing test as another plan does,
// but alone and once, with no hold and no setting.
func (c *Case) undisturbed(plan trial.Plan) trial.Plan {
	alone := trial.Alone(c.failure.Test)
	if len(plan.Tests) == 1 {
		alone.Tests = plan.Tests
	}
	alone.Instrumented, alone.SkipIdle = plan.Instrumented, plan.SkipIdle
	return alone
}

// quick returns a plan with its idle time skipped, unless that has misled this case.
func (c *Case) quick(plan trial.Plan) trial.Plan {
	plan.Instrumented, plan.SkipIdle = true, !c.keepsRealClock
	return plan
}

func (c *Case) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.Notes, text) {
		c.Notes = append(c.Notes, text)
	}
}
