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

// The points of a test that starts a goroutine, waits, and checks.
const (
	store = iota
	sleep
	call
	pick
	check
)

var points = inject.Points{All: []inject.Point{
	store: {Path: "a.go", Line: 1},
	sleep: {Path: "a_test.go", Line: 2},
	call:  {Path: "a_test.go", Line: 3},
	pick:  {Path: "a.go", Line: 4, Cases: []string{"<-done", "<-timer.C"}},
	check: {Path: "a_test.go", Line: 5, EndLine: 5, Guard: inject.NoPoint, Traits: inject.Checks},
}}

const tester, worker = 7, 8 // goroutines

// provoked is the evidence for a plan that fails every time, and its control never.
func provoked(change func(*trial.Plan)) Evidence {
	return Evidence{
		Failure: trial.Failure{Signature: trial.Signature{Test: "TestA", Kind: trial.Assertion, At: trial.Line{Path: "a_test.go", Number: 5}}},
		Plan:    trial.Alone("TestA").With(change), Points: points,
		With: trial.Count{Failures: 20, Runs: 20}, Without: trial.Count{Runs: 20},
	}
}

func event(kind inject.EventKind, goroutine, point int, at time.Duration) inject.Event {
	return inject.Event{Kind: kind, Goroutine: goroutine, Point: point, Under: point, Caller: point, Time: at, Test: inject.IDOf("TestA")}
}

// held is the evidence for a hold at store, during which the test sleeps for the margin.
func held(margin time.Duration, needsTime Answer) Evidence {
	e := provoked(func(p *trial.Plan) {
		p.Holds = []inject.Hold{{Point: store, First: 1, Last: 1, Until: check, For: 250 * ms}}
	})
	asleep, began := event(inject.Sleep, tester, sleep, 0), event(inject.HoldBegan, worker, store, 1)
	asleep.Length, began.Caller = margin, call
	e.Margin, e.HoldsNeeded, e.NeedsTime, e.Failing.CPU = margin, 1, needsTime, ms
	e.Failing.Trace = inject.Trace{
		StartedAt: map[int]string{tester: "testing/testing.go:2101", worker: "a.go:9"},
		Events: []inject.Event{
			event(inject.TestBegan, tester, inject.NoPoint, 0), event(inject.Reached, tester, sleep, 0), asleep, began,
			event(inject.Reached, tester, check, margin+1), event(inject.HoldEnded, worker, store, margin+2),
		},
	}
	e.Undisturbed.Hits, e.Undisturbed.Wall = map[int]int{store: 1, sleep: 1, check: 1}, margin+ms
	e.Undisturbed.Trace.Events = []inject.Event{event(inject.Reached, tester, sleep, 0), event(inject.Reached, tester, check, margin)}
	return e
}

// chosen is the evidence for a select that takes its second case.
func chosen(timers uint32) Evidence {
	e := provoked(func(p *trial.Plan) {
		p.Choices = []inject.Choice{{Source: inject.Source{Kind: inject.Select, Point: pick}, First: 1, Last: 1, Value: 1}}
	})
	ready := event(inject.ReadyCases, tester, pick, 1)
	ready.Caller, ready.Ready, ready.Timers, ready.Case = call, 0b11, timers, 1
	e.Failing.Trace = inject.Trace{
		StartedAt: map[int]string{tester: "testing/testing.go:2101"},
		Events:    []inject.Event{event(inject.TestBegan, tester, inject.NoPoint, 0), ready},
	}
	return e
}

func tracing(events ...inject.Event) func(*Evidence) {
	return func(e *Evidence) { e.Undisturbed.Trace = inject.Trace{Events: events, Marks: map[int]inject.Mark{}} }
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
		"a hold with the clock stopped":    {held(20*ms, No), Interleaving, Likely},
		"a hold in which time must pass":   {held(trial.ShortestStall, Yes), Timing, Likely},
		"a hold beside another test":       {held(20*ms, Yes).with(func(e *Evidence) { e.Plan.Tests = []string{"TestB", "TestA"} }), Interleaving, Likely},
		"stock Go, and the shortest stall": {held(trial.ShortestStall, NotTried), Interleaving, Likely},
		"stock Go, and an idle margin":     {held(20*ms, NotTried), Timing, Likely},
		"stock Go, and a busy margin":      {held(20*ms, NotTried).with(func(e *Evidence) { e.Failing.CPU = time.Second }), Interleaving, Likely},
		"a wide margin":                    {held(100*ms, Yes), Timing, Remote},
		"one that our own load has met":    {held(100*ms, Yes).with(func(e *Evidence) { e.SeenUnheld = true }), Timing, Remote},
		"one that a control run has met":   {held(100*ms, Yes).with(func(e *Evidence) { e.Without.Failures = 1 }), Timing, Seen},
		"a hold that makes no difference":  {held(ms, No).with(func(e *Evidence) { e.Without.Failures = 17 }), Unknown, Seen},

		"a select":                       {chosen(0), Random, Seen},
		"a select with a timer":          {chosen(0b10), Timing, Seen},
		"a select, a few times":          {chosen(0).with(func(e *Evidence) { e.Outcomes = 2 }), Random, Likely},
		"a select, many times":           {chosen(0).with(func(e *Evidence) { e.Outcomes = 9 }), Random, Remote},
		"a select with no contrary":      {chosen(0).with(func(e *Evidence) { e.Without.Failures = 20 }), Unknown, Seen},
		"a set clock":                    {provoked(func(p *trial.Plan) { p.Clock = inject.Clock{Time: time.Unix(59, 0), Point: inject.NoPoint} }), Timing, Seen},
		"alone, unless timers are exact": {alone.with(func(e *Evidence) { e.IsOnTime = true }), Timing, Seen},

		"alone":                   {alone, Always, Seen},
		"alone, with one pass":    {alone.with(func(e *Evidence) { e.Natural.Runs, e.Without = 1, trial.Count{} }), Unknown, Seen},
		"without a set-up":        {alone.with(func(e *Evidence) { e.SetUp = []string{"TestB"} }), Order, Seen},
		"after another test":      {provoked(func(p *trial.Plan) { p.Tests = []string{"TestB", "TestA"} }), Order, Seen},
		"at a fixed repeat":       {twice.with(func(e *Evidence) { e.AtFixedRepeat = true }), Repeat, Seen},
		"at any repeat":           {twice, Unknown, Seen},
		"under load and repeated": {loaded.with(func(e *Evidence) { e.HasSeveralChanges = true }), Unknown, Seen},
		"in a zone":               {provoked(func(p *trial.Plan) { p.Zone = "UTC" }), Environment, Seen},
		"under load, with sleeps": {loaded.with(tracing(event(inject.Sleep, tester, sleep, 0))), Timing, Seen},
		"under load, with locks":  {loaded.with(tracing(event(inject.Reached, tester, call, 0), event(inject.Reached, worker, store, 1))), Interleaving, Seen},
	} {
		d := Diagnose(c.Evidence, 100*ms, nil)
		if d.Cause != c.cause || d.Risk != c.risk {
			t.Errorf("%s: got %s and %s, want %s and %s", name, d.Cause, d.Risk, c.cause, c.risk)
		}
	}
}

func TestTheStorySaysWhoOvertookWhom(t *testing.T) {
	d := Diagnose(held(20*ms, Yes), time.Second, nil)
	testkit.Equal(t, d.Story, []Step{
		{"the goroutine started at a.go:9", "a.go:1", "is held before"},
		{"the test's goroutine", "a_test.go:2", "ends its sleep of 20ms at"},
		{"the test's goroutine", "a_test.go:5", "gets past"},
		{"the test", "a_test.go:5", "fails at"},
	})
	testkit.Equal(t, d.Caller, call)
	testkit.Contains(t, d.Remedy, "The sleep at a_test.go:2")
}

func TestTheRemedyForAnOrderingNamesNoClock(t *testing.T) {
	d := Diagnose(held(20*ms, No), time.Second, nil)
	testkit.Equal(t, len(d.Story), 3)
	testkit.Contains(t, d.Remedy, "Nothing makes a.go:1 come before a_test.go:5")
}

func TestASelectIsNamedWithItsCaseAndTheTestsLine(t *testing.T) {
	d := Diagnose(chosen(0), time.Second, nil)
	testkit.Equal(t, d.Needs, []Need{{"select", "a.go:4", "of several ready cases, `<-timer.C`"}})
	testkit.Equal(t, d.Story[0], Step{"the test's goroutine, under a_test.go:3,", "a.go:4", "finds 2 cases ready, and takes `<-timer.C`, at"})
}

func TestATimelineKeepsWhatMattersOfALongRun(t *testing.T) {
	e := held(20*ms, No)
	for i := range 500 {
		e.Failing.Trace.Events = append(e.Failing.Trace.Events, event(inject.Reached, worker, pick, time.Second+time.Duration(i)))
	}
	timeline := Diagnose(e, time.Second, nil).Failing
	var marks []Mark
	for _, m := range timeline.Moments {
		if m.Mark != "" {
			marks = append(marks, m.Mark)
		}
	}
	testkit.Equal(t, marks, []Mark{Held, Decisive, Failed, Released})
	testkit.Equal(t, len(timeline.Moments), 24)
	testkit.Equal(t, timeline.Goroutines, []string{"the test's goroutine", "the goroutine started at a.go:9"})
}

func TestAGuardIsToldFromASleep(t *testing.T) {
	passing := func(total, atTheTimer time.Duration) Evidence {
		return held(200*ms, Yes).with(func(e *Evidence) {
			e.Undisturbed.Wall = total
			e.Undisturbed.Trace.Events = []inject.Event{event(inject.Reached, tester, sleep, 0), event(inject.Reached, tester, check, atTheTimer)}
		})
	}
	isGuard := func(e Evidence) bool { return Diagnose(e, time.Second, nil).IsGuard }
	testkit.Equal(t, isGuard(passing(2*ms, ms)), true)
	testkit.Equal(t, isGuard(passing(5*time.Second, ms)), true)
	testkit.Equal(t, isGuard(passing(202*ms, 200*ms)), false)
}
