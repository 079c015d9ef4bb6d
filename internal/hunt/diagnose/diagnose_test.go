package diagnose

import (
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/testkit"
	"github.com/flakelab/flakelab/loadgen"
)

const ms = time.Millisecond

// The points of a test that starts a goroutine, waits in one of several ways, and checks.
const (
	store = iota
	sleep
	receive
	spin
	check
)

var points = inject.Points{All: []inject.Point{
	store:   {Path: "a.go", Line: 1, Traits: inject.Concurrency},
	sleep:   {Path: "a_test.go", Line: 2, Traits: inject.ShortTimer},
	receive: {Path: "a_test.go", Line: 3, Traits: inject.Concurrency | inject.Blocks},
	spin:    {Path: "a_test.go", Line: 4, Traits: inject.ReadsClock},
	check:   {Path: "a_test.go", Line: 5, Traits: inject.Checks},
}}

// provoked is the evidence for a plan that fails every time, and its control never.
func provoked(change func(*trial.Plan)) Evidence {
	return Evidence{
		Failure: trial.Failure{Signature: trial.Signature{Test: "TestA", Kind: trial.Assertion}},
		Plan:    trial.Alone("TestA").With(change), Chance: inject.NoPoint, Points: points,
		With: trial.Count{Failures: 20, Runs: 20}, Without: trial.Count{Runs: 20},
	}
}

// held is the evidence for a hold at store, during which the test spends the margin at a point.
func held(margin time.Duration, waitsAt int) Evidence {
	e := provoked(func(p *trial.Plan) {
		p.Holds = []inject.Hold{{Point: store, First: 1, Last: 1, Until: check, For: 250 * ms}}
	})
	e.Margin, e.Held.CPU = margin, time.Second
	e.Held.Trace = inject.Trace{
		StartedAt: map[int]string{1: "testing/testing.go:2101", 2: "a.go:9"},
		Events: []inject.Event{
			{Kind: inject.Reached, Goroutine: 1, Point: waitsAt},
			{Kind: inject.HoldBegan, Goroutine: 2, Point: store, Time: 1},
			{Kind: inject.Reached, Goroutine: 1, Point: check, Time: margin},
		},
	}
	e.Undisturbed.Hits, e.Undisturbed.Wall = map[int]int{store: 1, waitsAt: 1, check: 1}, ms
	return e
}

func (e Evidence) with(change func(*Evidence)) Evidence {
	change(&e)
	return e
}

func TestCauseAndRiskFollowFromTheEvidence(t *testing.T) {
	alone := provoked(func(*trial.Plan) {})
	twice := provoked(func(p *trial.Plan) { p.Repeats = 2 })
	loaded := provoked(func(p *trial.Plan) { p.Load.Kind = loadgen.Processes })
	for name, c := range map[string]struct {
		Evidence
		cause Cause
		risk  Risk
	}{
		"the shortest stall":              {held(trial.ShortestStall, sleep), Interleaving, Likely},
		"a sleep ends in the hold":        {held(20*ms, sleep), Timing, Likely},
		"work is done in the hold":        {held(20*ms, spin), Interleaving, Likely},
		"a receive, with no timer":        {held(20*ms, receive), Interleaving, Likely},
		"a receive, with a timer":         {held(20*ms, receive).with(func(e *Evidence) { e.Undisturbed.Hits[sleep] = 1 }), Timing, Likely},
		"an idle wait inside a library":   {held(20*ms, spin).with(func(e *Evidence) { e.Held.CPU = ms }), Timing, Likely},
		"others that are soon done":       {held(20*ms, spin).with(func(e *Evidence) { e.Held.Trace.Events[2].Time = ms }), Timing, Likely},
		"a wide margin":                   {held(100*ms, sleep), Timing, Remote},
		"one that our own load has met":   {held(100*ms, sleep).with(func(e *Evidence) { e.SeenUnheld = true }), Timing, Remote},
		"one that a control run has met":  {held(100*ms, sleep).with(func(e *Evidence) { e.Without.Failures = 1 }), Timing, Seen},
		"a hold that makes no difference": {held(ms, spin).with(func(e *Evidence) { e.Without.Failures = 17 }), Unknown, Seen},

		"alone":                   {alone, Always, Seen},
		"alone, with one pass":    {alone.with(func(e *Evidence) { e.Natural.Runs, e.Without = 1, trial.Count{} }), Unknown, Seen},
		"without a set-up":        {alone.with(func(e *Evidence) { e.SetUp = []string{"TestB"} }), Order, Seen},
		"after another test":      {provoked(func(p *trial.Plan) { p.Tests = []string{"TestB", "TestA"} }), Order, Seen},
		"at a fixed repeat":       {twice.with(func(e *Evidence) { e.AtFixedRepeat = true }), Repeat, Seen},
		"at any repeat":           {twice, Unknown, Seen},
		"under load and repeated": {loaded.with(func(e *Evidence) { e.HasSeveralChanges, e.Undisturbed.Hits = true, map[int]int{sleep: 1} }), Unknown, Seen},
		"in a zone":               {provoked(func(p *trial.Plan) { p.Zone = "UTC" }), Environment, Seen},
		"under load, with sleeps": {loaded.with(func(e *Evidence) { e.Undisturbed.Hits = map[int]int{sleep: 1} }), Timing, Seen},
		"under load, with locks":  {loaded.with(func(e *Evidence) { e.Undisturbed.Hits = map[int]int{store: 1} }), Interleaving, Seen},
	} {
		d := Diagnose(c.Evidence, 100*ms, nil)
		if d.Cause != c.cause || d.Risk != c.risk {
			t.Errorf("%s: got %s and %s, want %s and %s", name, d.Cause, d.Risk, c.cause, c.risk)
		}
	}
}

func TestTheStorySaysWhoOvertookWhom(t *testing.T) {
	testkit.Equal(t, Diagnose(held(20*ms, sleep), time.Second, nil).Story, []Step{
		{"the goroutine started at a.go:9", "a.go:1", "is held before"},
		{"the test's goroutine", "a_test.go:2", "waits 20ms at"},
		{"the test's goroutine", "a_test.go:5", "gets past"},
	})
}

func TestAGuardIsToldFromASleep(t *testing.T) {
	passing := func(total, atTheTimer time.Duration) Evidence {
		return held(200*ms, sleep).with(func(e *Evidence) {
			e.Undisturbed.Wall = total
			e.Undisturbed.Trace.Events = []inject.Event{{Goroutine: 1, Point: sleep}, {Goroutine: 1, Point: check, Time: atTheTimer}}
		})
	}
	isGuard := func(e Evidence) bool { return Diagnose(e, time.Second, nil).IsGuard }
	testkit.Equal(t, isGuard(passing(2*ms, ms)), true)
	testkit.Equal(t, isGuard(passing(5*time.Second, ms)), true)
	testkit.Equal(t, isGuard(passing(202*ms, 200*ms)), false)
}
