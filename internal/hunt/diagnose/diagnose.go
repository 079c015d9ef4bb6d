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
	// Held is a failing run under the hold, and Undisturbed a run without, both traced.
	Held, Undisturbed trial.Outcome
	// Chance is a point that is random by design, or inject.NoPoint.
	Chance int
	Points inject.Points
}

// Diagnosis is what the evidence means.
type Diagnosis struct {
	Cause Cause
	Risk  Risk
	Where trial.Line
	// Related has the tests that bring the failure about, or keep it away.
	Related []string
	Needs   []Need
	Story   []Step
	// IsGuard is set if the margin is that of a time-out which passing runs never
	// reach, and not that of a sleep which they sit through.
	IsGuard bool
	Remedy  string
}

// Need is something without which the failure goes away.
type Need struct {
	Kind  string `json:"kind"`
	Where string `json:"where,omitempty"`
	What  string `json:"what"` // in words
}

// reliable is the rate from which a condition counts as failing on demand.
const reliable = 0.9

// Diagnose names the cause and the risk. A margin from remoteFrom on is remote.
func Diagnose(e Evidence, remoteFrom time.Duration, declared map[string]trial.Line) Diagnosis {
	d := Diagnosis{Cause: e.cause(), Risk: e.risk(remoteFrom), Where: e.Failure.At, Related: e.Plan.Others(e.Failure.Test)}
	d.Remedy = remedies[d.Cause]
	slices.SortFunc(d.Related, func(a, b string) int {
		return cmp.Or(cmp.Compare(declared[a].Path, declared[b].Path), declared[a].Number-declared[b].Number)
	})
	switch {
	case d.Cause == Unknown:
		return d
	case d.Cause == Random:
		d.Where = lineOf(e.Points.All[e.Chance])
		return d
	case e.SetUp != nil:
		d.Related, d.Remedy = e.SetUp, "The test relies on what another leaves behind. Let it set that up itself."
	case e.Plan.Holds != nil && d.Cause != DataRace:
		d.Where = lineOf(e.Points.All[e.Plan.Holds[0].Point])
		d.Story = e.story(d.Cause)
		d.IsGuard = d.Cause == Timing && e.isGuard()
	}
	d.Needs = e.needs(declared)
	return d
}

func lineOf(p inject.Point) trial.Line { return trial.Line{Path: p.Path, Number: p.Line} }

func (e Evidence) cause() Cause {
	plan := e.Plan
	switch {
	case e.Failure.Kind == trial.Race:
		return DataRace // the detector reports only true races
	case e.SetUp != nil && e.With.Exceeds(e.Without):
		return Order
	case plan.IsAlone() && e.With.Runs > 0 && e.With.Passes() == 0 && e.Natural.Passes() == 0:
		return Always
	case e.Chance != inject.NoPoint:
		return Random
	case !e.With.Exceeds(e.Without) || e.HasSeveralChanges:
		return Unknown
	case plan.BeforeSecond > 0:
		return Timing
	case plan.Holds != nil && e.needsTimeToPass():
		return Timing
	case plan.Holds != nil:
		return Interleaving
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

// causeOfSetting blames the setting only if it needs no repeats to fail the test.
// Otherwise it merely shakes the scheduler, as load does.
func (e Evidence) causeOfSetting() Cause {
	isDecisive := e.With.Rate() >= reliable && e.Plan.Repeats < 2
	traits := e.traitsReached()
	usesClock := traits&(inject.ReadsClock|inject.ShortTimer) != 0
	switch {
	case e.Plan.Zone != "" || isDecisive && e.Plan.Load.Kind == "":
		return Environment
	case usesClock && e.Plan.Load.Kind != "":
		return Timing
	case !usesClock && traits&inject.Concurrency != 0:
		return Interleaving
	default:
		return Unknown
	}
}

func (e Evidence) traitsReached() (traits inject.Trait) {
	for point := range e.Undisturbed.Hits {
		traits |= e.Points.All[point].Traits
	}
	return traits
}

func (e Evidence) risk(remoteFrom time.Duration) Risk {
	margin := e.Margin
	if margin == 0 {
		margin = e.Plan.TimeHeld()
	}
	switch {
	case e.Plan.Holds == nil || e.Natural.Failures > 0 || e.Without.Failures > 0:
		return Seen
	case margin >= remoteFrom && e.Plan.BeforeSecond == 0:
		return Remote // a failure in the search may have come from the search's own load
	case e.SeenUnheld:
		return Seen
	default:
		return Likely
	}
}

func (e Evidence) needs(declared map[string]trial.Line) (needs []Need) {
	plan := e.Plan
	for _, hold := range plan.Holds {
		needs = append(needs, Need{Kind: "hold", Where: e.Points.All[hold.Point].Where()})
	}
	for _, test := range plan.Others(e.Failure.Test) {
		needs = append(needs, Need{Kind: "test", Where: declared[test].String()})
	}
	for _, setting := range []struct {
		kind  string
		isSet bool
	}{
		{"repeat", plan.Repeats > 1}, {"clock", plan.BeforeSecond > 0}, {"zone", plan.Zone != ""},
		{"gomaxprocs", plan.GOMAXPROCS > 0}, {"gc", plan.GCPercent > 0}, {"load", plan.Load.Kind != ""}, {"race", plan.Race},
	} {
		if setting.isSet {
			needs = append(needs, Need{Kind: setting.kind})
		}
	}
	return needs
}

var remedies = map[Cause]string{
	Interleaving: "Another goroutine can get ahead at this line. Make the steps one, or wait for the state that the next step needs.",
	Timing:       "The test races a real clock. Wait for state, inject the clock, or use testing/synctest. A longer sleep only widens the margin.",
	DataRace:     "Guard the variable with a mutex, or hand it over through a channel.",
	Order:        "Give each test its own state, and restore what is shared with t.Cleanup.",
	Repeat:       "State survives from one run to the next in a process. Create it in the test, or reset it with t.Cleanup.",
	Environment:  "The test assumes something about the machine. Set that in the test, or remove the assumption.",
	Random:       "Sort before comparing, or fix the seed and print it on failure.",
	Always:       "This is no flake: the test fails every time.",
	Unknown:      "The evidence does not single out a cause. Try a larger --budget, or --max-stall.",
}
