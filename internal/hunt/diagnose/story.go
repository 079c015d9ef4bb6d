package diagnose

import (
	"cmp"
	"fmt"
	"math/bits"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/calendar"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Step is one line of a failure's story: a goroutine, what it does, and where.
type Step struct {
	Goroutine string `json:"goroutine"`
	Where     string `json:"where"`
	What      string `json:"what"`
}

// turn is an event of the failing run that the story tells of.
type turn struct {
	inject.Event
	at   time.Duration // which for a sleep is its end
	what string
	mark Mark
}

// plot is what the failing run shows of the needs.
type plot struct {
	turns []turn
	// Each of these has a Kind of zero if there is none.
	held, overtaking, timer, outlived, chosen, clock inject.Event
}

func (p *plot) add(e inject.Event, mark Mark, format string, args ...any) {
	p.turns = append(p.turns, turn{e, endOf(e), fmt.Sprintf(format, args...), mark})
}

func (e Evidence) plot() (p plot) {
	for i, hold := range e.neededHolds() {
		if s, isHeld := spanOf(e.Failing.Trace, hold); isHeld {
			e.addHold(&p, hold, s, i == 0)
		}
	}
	for _, choice := range e.Plan.Choices {
		e.addChoice(&p, choice)
	}
	if e.Plan.Clock.IsSet() {
		e.addClock(&p)
	}
	if p.outlived.Kind == 0 && e.Leftover.Kind != 0 {
		p.outlived = e.Leftover
		p.add(e.Leftover, Decisive, "outlives %s, and during this test gets to", e.testNamed(e.Leftover.Test))
	}
	slices.SortStableFunc(p.turns, func(a, b turn) int { return cmp.Compare(a.at, b.at) })
	return p
}

func (e Evidence) addHold(p *plot, hold inject.Hold, s span, isFirst bool) {
	trace := e.Failing.Trace
	p.add(s.began, Held, "is held before")
	isIt := func(other inject.Event) bool {
		return slices.Contains(e.Overtakings, other) || e.Overtakings == nil && other.Point == hold.Until
	}
	var overtaking inject.Event
	if i := slices.IndexFunc(s.others, isIt); i >= 0 {
		overtaking = s.others[i]
	}
	isHeldThere := slices.ContainsFunc(e.neededHolds(), func(other inject.Hold) bool { return other.Point == overtaking.Point })
	if overtaking.Kind != 0 && !isHeldThere {
		p.add(overtaking, Decisive, "gets past")
	}
	if !isFirst {
		return
	}
	p.held, p.overtaking = s.began, overtaking
	returned, hasReturned := returnBefore(trace, s.began, s.ended)
	isReturnDecisive := overtaking.Kind == 0 || returned.Time < overtaking.Time || len(e.Plan.Holds) > 1
	if hasReturned && isReturnDecisive && !e.failsBefore(returned) {
		p.outlived, returned.Point = s.began, inject.NoPoint
		p.add(returned, Decisive, "returns from its test, which %s outlives", e.nameOfGoroutine(trace, s.began.Goroutine))
	}
	if e.NeedsTime != Yes {
		return
	}
	if timer, found := timerAtMargin(trace, s, cmp.Or(e.Margin, hold.For)); found {
		p.timer = timer
		if timer.Kind == inject.Sleep {
			p.add(timer, Decisive, "ends its sleep of %v at", roughly(timer.Length))
		} else {
			p.add(timer, Decisive, "fires; it was set for %v at", roughly(timer.Length))
		}
	} else if reading, found := e.firstEvent(inject.ReadClock, s.ended); found {
		p.clock = reading
		p.add(reading, Decisive, "reads the clock, which has moved on, at")
	}
}

// failsBefore reports whether a goroutine had reached the failing assertion before an event of
// its own, which then cannot be what failed the test.
func (e Evidence) failsBefore(event inject.Event) bool {
	assertion, found := e.Points.AtLine(e.Failure.At.Path, e.Failure.At.Number)
	if !found || e.Failure.Kind != trial.Assertion || !e.Points.At(assertion).Asserts() {
		return false
	}
	return slices.ContainsFunc(e.Failing.Trace.Events, func(other inject.Event) bool {
		return other.Kind == inject.Reached && other.Point == assertion && other.Goroutine == event.Goroutine && other.Time <= event.Time
	})
}

// roughly undoes the moment that passes between the choice of a deadline and its timer.
func roughly(length time.Duration) time.Duration { return trial.TwoFigures(length + length/200) }

// firstEvent returns the first of a kind from a time on, in the user's code if it can.
func (e Evidence) firstEvent(kind inject.EventKind, from time.Duration) (first inject.Event, found bool) {
	for _, event := range e.Failing.Trace.Events {
		if event.Kind != kind || event.Time < from || event.Under == inject.NoPoint || strings.HasPrefix(e.Points.At(event.Point).Library, "testing/") {
			continue
		}
		if !inject.IsSite(event.Point) {
			return event, true
		}
		if !found {
			first, found = event, true
		}
	}
	return first, found
}

var eventKinds = map[inject.Chance]inject.EventKind{inject.Select: inject.ReadyCases, inject.Map: inject.MapLoop, inject.Rand: inject.Draw}

func (e Evidence) addChoice(p *plot, choice inject.Choice) {
	// The last one under a hold is likelier to matter than one long before it.
	var chosen inject.Event
	for _, event := range e.Failing.Trace.Events {
		isIt := event.Kind == eventKinds[choice.Kind] && event.Point == choice.Point
		if isIt && (chosen.Kind == 0 || chosen.Time < p.held.Time) {
			chosen = event
		}
	}
	switch chosen.Kind {
	case inject.ReadyCases:
		p.add(chosen, Decisive, "finds %d cases ready, and takes %s, at", bits.OnesCount32(chosen.Ready), caseOf(e.Points.At(chosen.Point), chosen.Case))
	case inject.MapLoop:
		p.add(chosen, Decisive, "goes through a map of %d entries in an order that fails, at", chosen.Size)
	case inject.Draw:
		if chosen.Test == 0 && chosen.Goroutine == mainGoroutine {
			p.add(chosen, Decisive, "draws, once at start-up, a random number that fails, at")
		} else {
			p.add(chosen, Decisive, "draws a random number that fails, at")
		}
	}
	if p.chosen.Kind == 0 {
		p.chosen = chosen
	}
}

func caseOf(point *inject.Point, number int) string {
	if number < len(point.Cases) {
		return "`" + point.Cases[number] + "`"
	}
	return "one that fails"
}

func (e Evidence) addClock(p *plot) {
	clock, events := e.Plan.Clock, e.Failing.Trace.Events
	if clock.Point != inject.NoPoint {
		if i := slices.IndexFunc(events, func(event inject.Event) bool { return event.Kind == inject.ClockReached }); i >= 0 {
			p.clock = events[i]
			p.add(p.clock, Decisive, "meets %s, between two readings of the clock, at", calendar.Edge(clock.Time))
		}
		return
	}
	var began time.Duration
	if i := slices.IndexFunc(events, func(event inject.Event) bool { return event.Kind == inject.TestBegan }); i >= 0 {
		began = events[i].Time
	}
	if reading, found := e.firstEvent(inject.ReadClock, began); found {
		p.clock = reading
		p.add(reading, Decisive, "reads the clock, and it is %s, at", calendar.Describe(clock.Time))
	}
}

// story tells the turns in order, after any change to shared state, and then the failure.
func (e Evidence) story(p plot) (steps []Step) {
	for _, change := range slices.Concat(e.Undone, e.Used) {
		step := Step{Goroutine: cmp.Or(trial.Listed(e.related()), "an earlier run of the test"), What: describeChange(change)}
		if change.Point != inject.NoPoint {
			step.What, step.Where = step.What+" at", e.Points.At(change.Point).Where()
		}
		steps = append(steps, step)
	}
	names := e.namesOfGoroutines(e.Failing.Trace, p.turns)
	for _, t := range p.turns {
		step := Step{Goroutine: names[t.Goroutine], What: t.what}
		if t.Point != inject.NoPoint {
			step.Where = e.Points.At(t.Point).Where()
			step.Goroutine += e.surroundingsOf(t.Event)
		}
		steps = append(steps, step)
	}
	if steps != nil && e.SetUp == nil {
		steps = append(steps, Step{Goroutine: "the test", Where: e.Failure.At.String(), What: failingWords[e.Failure.Kind]})
	}
	return steps
}

var failingWords = map[trial.Kind]string{
	trial.Assertion: "fails at", trial.Crash: "crashes at", trial.Hang: "waits for ever at", trial.Race: "races at",
}

// surroundingsOf says how a goroutine came to a line: ", in os.WriteFile under a.go:9,".
func (e Evidence) surroundingsOf(event inject.Event) string {
	var words []string
	if point := e.Points.At(event.Point); point.Library != "" {
		words = append(words, "in "+path.Base(point.Function))
	}
	if above := e.lineAbove(event); above != inject.NoPoint {
		words = append(words, "under "+e.where(above))
	}
	if words == nil {
		return ""
	}
	return ", " + strings.Join(words, " ") + ","
}

// lineAbove returns the user's line that led to an event outside the tests, if there is one.
func (e Evidence) lineAbove(event inject.Event) int {
	isByTest := event.Kind == inject.TimerFired || isTestGoroutine(e.Failing.Trace, event.Goroutine)
	switch {
	case event.Caller != inject.NoPoint && event.Caller != event.Point && isByTest && !e.isInCleanUp(event):
		return event.Caller
	case inject.IsSite(event.Point) && !isByTest:
		return event.Under
	default:
		return inject.NoPoint
	}
}

func (e Evidence) isInCleanUp(event inject.Event) bool {
	return slices.ContainsFunc(e.Failing.Trace.Events, func(returned inject.Event) bool {
		return returned.Kind == inject.TestReturned && returned.Goroutine == event.Goroutine && returned.Time <= event.Time
	})
}

func describeChange(c inject.Change) string {
	switch c.Kind {
	case "directory":
		return "changes the working directory"
	case "environment":
		return "changes the environment variable " + c.Name
	case "file":
		return "writes or removes the file " + c.Name
	case "port":
		return "listens on " + c.Name
	default:
		return "changes the variable " + c.Name
	}
}
