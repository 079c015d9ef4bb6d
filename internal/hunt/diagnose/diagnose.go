// Package diagnose looks into one failure. Experiments shrink the condition under
// which it was seen and confirm that against a control, which gives the Evidence.
// Diagnose, a pure function, then says what the evidence means.
package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Cause is the kind of a flake.
type Cause string

// The causes.
const (
	Interleaving Cause = "interleaving"
	Timing       Cause = "timing"
	DataRace     Cause = "data-race"
	Order        Cause = "order"
	Repeat       Cause = "repeat"
	Environment  Cause = "environment"
	Random       Cause = "random"
	Always       Cause = "always"
	Unknown      Cause = "unknown"
)

// Risk says how readily CI will meet a failure.
type Risk string

// The risks, from the highest.
const (
	Seen   Risk = "seen"   // it fails with nothing forced that CI does not vary
	Likely Risk = "likely" // it needs a hold, with a narrow margin
	Remote Risk = "remote" // it needs a longer hold
)

// Answer is the result of an experiment that not every runtime allows.
type Answer int

// The answers.
const (
	NotTried Answer = iota
	Yes
	No
)

// Evidence is what the experiments on one failure have shown.
type Evidence struct {
	Failure trial.Failure
	// Plan is the smallest condition found, and Control the same without what is
	// blamed. With and Without count fresh runs of each.
	Plan, Control trial.Plan
	With, Without trial.Count
	// HasSeveralChanges is set if Plan differs from Control in ways that were not told apart.
	HasSeveralChanges bool
	// Natural counts runs of the test alone and undisturbed.
	Natural trial.Count
	// SeenUnheld is set if it also failed in a run of the search that had no hold.
	SeenUnheld bool

	// SetUp has the tests after which one that fails alone passes.
	SetUp []string
	// AtFixedRepeat is set if it fails at about the same repeat every time.
	AtFixedRepeat bool
	// Margin is the shortest stall that breaks the test, or the sum of several, if that
	// has been measured.
	Margin time.Duration
	// HoldsNeeded counts the first holds of Plan. Any others only make it steadier.
	HoldsNeeded int
	// NeedsTime says whether the failure stays away if the clock is stopped.
	NeedsTime Answer
	// Overtakings has the events of Failing that other goroutines must get past in them.
	Overtakings []inject.Event
	// Outcomes counts the selects and loops that must go one way, if the failure was never
	// seen without that.
	Outcomes int
	// IsOnTime is set if the control differs in that its timers fire exactly on time.
	IsOnTime bool
	// Undone has the shared state whose undoing turned the result round, and Used what
	// the tests were only seen to share.
	Undone, Used []inject.Change
	// Leftover is an event of Failing by a goroutine of an earlier test. With that goroutine
	// held there, the test passed.
	Leftover inject.Event

	// These runs are traced: one of Plan, one of Control, and one of the test alone.
	Failing, Passing, Undisturbed trial.Outcome
	Points                        inject.Points
}

// Diagnosis is what the evidence means.
type Diagnosis struct {
	Cause Cause
	Risk  Risk
	Where trial.Line
	// Point is that of Where, unless it is the line that failed. Caller is the test's own
	// line under which it was reached.
	Point, Caller int
	// Related has the tests that bring the failure about, or keep it away.
	Related []string
	Needs   []Need
	Story   []Step
	// IsGuard is set if the margin is that of a time-out which passing runs never
	// reach, and not that of a sleep which they sit through.
	IsGuard          bool
	Remedy           string
	Passing, Failing Timeline
}

// reliable is the rate from which a condition counts as failing on demand.
const reliable = 0.9

// Diagnose names the cause and the risk. A margin from remoteFrom on is remote.
func Diagnose(e Evidence, remoteFrom time.Duration, declared map[string]trial.Line) Diagnosis {
	p := e.plot()
	d := Diagnosis{Cause: e.cause(p), Risk: e.risk(remoteFrom), Where: e.Failure.At, Point: inject.NoPoint, Caller: inject.NoPoint, Related: e.related()}
	slices.SortFunc(d.Related, func(a, b string) int {
		return cmp.Or(cmp.Compare(declared[a].Path, declared[b].Path), declared[a].Number-declared[b].Number)
	})
	if d.Cause == Unknown {
		p = plot{}
	} else {
		d.Story, d.Needs = e.story(p), e.needs(p, declared)
	}
	if d.Cause != Unknown && d.Cause != DataRace {
		d.Point, d.Caller = e.blamedPoint(p)
	}
	if d.Point != inject.NoPoint {
		d.Where = lineOf(e.Points.At(d.Point))
	}
	d.IsGuard = d.Cause == Timing && e.Plan.Holds != nil && e.isGuard()
	d.Remedy = e.remedy(d, p)
	d.Passing, d.Failing = e.timelines(p)
	return d
}

func lineOf(p *inject.Point) trial.Line { return trial.Line{Path: p.Path, Number: p.Line} }

func (e Evidence) related() []string {
	if e.SetUp != nil {
		return slices.Clone(e.SetUp)
	}
	return e.Plan.Others(e.Failure.Test)
}

// blamedPoint returns the line of the need that names the cause.
func (e Evidence) blamedPoint(p plot) (point, caller int) {
	event, point := p.clock, inject.NoPoint
	switch plan := e.Plan; {
	case plan.Choices != nil && plan.Choices[0].Point != inject.NoPoint:
		event, point = p.chosen, plan.Choices[0].Point
	case plan.Holds != nil:
		event, point = p.held, plan.Holds[0].Point
	case p.clock.Kind != 0:
		point = p.clock.Point
	}
	switch {
	case point == inject.NoPoint:
		return point, inject.NoPoint
	case event.Kind != 0 && event.Caller != inject.NoPoint:
		return point, event.Caller
	case e.Points.At(point).InTest():
		return point, point
	default:
		return point, inject.NoPoint
	}
}

// cause follows from the needs.
func (e Evidence) cause(p plot) Cause {
	plan := e.Plan
	switch {
	case e.Failure.Kind == trial.Race:
		return DataRace // the detector reports only true races
	case e.SetUp != nil && e.With.Exceeds(e.Without):
		return Order
	case e.IsOnTime && e.With.Exceeds(e.Without):
		return Timing
	case plan.IsAlone() && e.With.Runs > 0 && e.With.Passes() == 0 && e.Natural.Passes() == 0:
		return Always
	case !e.With.Exceeds(e.Without) || e.HasSeveralChanges:
		return Unknown
	case plan.Clock.IsSet() || p.chosen.Timers != 0: // or a select, one of whose timers has fired
		return Timing
	case plan.Choices != nil:
		return Random
	case plan.Holds != nil:
		return e.causeOfHold()
	case len(plan.Tests) > 1:
		return Order
	case !plan.IsUndisturbed():
		return e.causeOfSetting()
	case e.AtFixedRepeat:
		return Repeat
	default:
		return Unknown
	}
}

// A margin below this is one that goroutines make themselves, not a timer.
const shortestTimer = 400 * time.Microsecond

func (e Evidence) causeOfHold() Cause {
	switch {
	case e.NeedsTime == No || len(e.Plan.Tests) > 1: // no clock can order two tests
		return Interleaving
	case e.NeedsTime == Yes:
		return Timing
	}
	// Without that experiment, the margin tells: did the process work in it, or stand idle?
	anyStallWillDo := e.Margin <= e.Plan.HeldFor(trial.ShortestStall).TimeHeld()
	switch {
	case e.Margin == 0:
		return Unknown
	case e.Margin < shortestTimer || anyStallWillDo || e.Margin < e.Failing.CPU/2:
		return Interleaving
	default:
		return Timing
	}
}

// causeOfSetting blames the setting only if it needs no repeats to fail the test.
// Otherwise it merely shakes the scheduler, as load does.
func (e Evidence) causeOfSetting() Cause {
	isDecisive := e.With.Rate() >= reliable && e.Plan.Repeats < 2
	switch trace := e.Undisturbed.Trace; {
	case e.Plan.Zone != "" || isDecisive && e.Plan.Load.Kind == "":
		return Environment
	case usesTime(trace) && e.Plan.Load.Kind != "":
		return Timing
	case !usesTime(trace) && trace.Marks != nil && hasOwnGoroutines(trace):
		return Interleaving
	default:
		return Unknown
	}
}

func (e Evidence) risk(remoteFrom time.Duration) Risk {
	plan := e.Plan
	margin := cmp.Or(e.Margin, plan.TimeHeld())
	hasFailedUnheld := e.Natural.Failures > 0 || e.Without.Failures > 0 && e.Control.Holds == nil
	switch {
	case plan.Holds == nil && e.Outcomes == 0 || hasFailedUnheld:
		return Seen
	case margin >= remoteFrom || e.Outcomes > likelyOutcomes:
		return Remote // a failure in the search may have come from the search's own load
	case e.SeenUnheld:
		return Seen
	default:
		return Likely
	}
}
