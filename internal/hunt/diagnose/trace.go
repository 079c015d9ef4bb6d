package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Step is one line of a failure's story: a goroutine, what it does, and where.
type Step struct {
	Goroutine string `json:"goroutine"`
	Where     string `json:"where"`
	What      string `json:"what"`
}

// duringHold returns the first hold of a trace, and what other goroutines did
// until it ended.
func duringHold(trace inject.Trace) (began inject.Event, others []inject.Event) {
	start := slices.IndexFunc(trace.Events, func(e inject.Event) bool { return e.Kind == inject.HoldBegan })
	if start < 0 {
		return began, nil
	}
	began = trace.Events[start]
	for _, e := range trace.Events[start+1:] {
		if e.Goroutine == began.Goroutine {
			break
		}
		if e.Kind == inject.Reached {
			others = append(others, e)
		}
	}
	return began, others
}

// wait is the time from one event of a goroutine to its next.
type wait struct {
	goroutine int
	point     int // inject.NoPoint if the goroutine is new
	length    time.Duration
}

// longestSilence returns the longest stretch of the hold in which no goroutine
// reached a point, and the wait that ended it.
func longestSilence(trace inject.Trace) (silence time.Duration, ended wait) {
	began, others := duringHold(trace)
	last := began.Time
	for _, e := range others {
		if e.Time-last > silence {
			silence, ended = e.Time-last, waitBefore(trace, e)
		}
		last = e.Time
	}
	return silence, ended
}

func waitBefore(trace inject.Trace, event inject.Event) wait {
	w := wait{goroutine: event.Goroutine, point: inject.NoPoint}
	for _, e := range trace.Events {
		if e.Goroutine == event.Goroutine && e.Time < event.Time {
			w.point, w.length = e.Point, event.Time-e.Time
		}
	}
	return w
}

// A margin below this is one that goroutines make themselves, not a timer.
const shortestTimer = 400 * time.Microsecond

// needsTimeToPass reports whether a timer or a sleep has to end during the hold,
// as opposed to another goroutine having work to do.
func (e Evidence) needsTimeToPass() bool {
	anyStallWillDo := e.Margin <= e.Plan.StalledFor(trial.ShortestStall).TimeHeld()
	if e.Margin > 0 && (e.Margin < shortestTimer || anyStallWillDo) {
		return false
	}
	began, others := duringHold(e.Held.Trace)
	// If the others had done all that they did long before, the rest was mere time.
	if len(others) == 0 || others[len(others)-1].Time-began.Time < e.Margin/3 {
		return true
	}
	// With far more margin than CPU time, the process has stood idle, and was not
	// merely sharing a CPU.
	if e.Margin > 4*e.Held.CPU {
		return true
	}
	silence, ended := longestSilence(e.Held.Trace)
	if silence < max(e.Margin/3, shortestTimer/2) {
		return false
	}
	if ended.point != inject.NoPoint {
		traits := e.Points.All[ended.point].Traits
		if traits&inject.Blocks == 0 {
			return traits&(inject.ShortTimer|inject.LongTimer) != 0
		}
	}
	// A timer that was set earlier can end a receive, or start a goroutine.
	return e.traitsReached()&inject.ShortTimer != 0
}

// isGuard reports whether passing runs end without sitting through the margin.
func (e Evidence) isGuard() bool {
	if !e.Undisturbed.OK() || e.Undisturbed.Hits == nil {
		return false
	}
	if e.Undisturbed.Wall < e.Margin/2 {
		return true
	}
	// The test is slow for some reason. Is it slow where the failing run waited?
	silence, ended := longestSilence(e.Held.Trace)
	if silence < e.Margin*3/4 || ended.point == inject.NoPoint {
		return false
	}
	return timeSpentAt(e.Undisturbed.Trace, ended.point) < e.Margin/2
}

func timeSpentAt(trace inject.Trace, point int) (total time.Duration) {
	last := map[int]inject.Event{}
	for _, e := range trace.Events {
		if before, found := last[e.Goroutine]; found && before.Point == point {
			total += e.Time - before.Time
		}
		last[e.Goroutine] = e
	}
	return total
}

// overtakings returns the points that a hold could wait for, the latest first: those
// that other goroutines reached during it, before the failure was reported.
func overtakings(held trial.Outcome, points inject.Points, failure trial.Failure) (candidates []int) {
	began, others := duringHold(held.Trace)
	for _, e := range others {
		point := points.All[e.Point]
		isAssertion := point.Path == failure.At.Path && point.Line == failure.At.Number
		if isAssertion && point.Traits&inject.Fails != 0 {
			break
		}
		if e.Point != began.Point && !slices.Contains(candidates, e.Point) {
			candidates = append(candidates, e.Point)
		}
		if isAssertion {
			break
		}
	}
	slices.Reverse(candidates)
	return candidates
}

// story says who waited, and what went past meanwhile.
func (e Evidence) story(cause Cause) (steps []Step) {
	hold, trace := e.Plan.Holds[0], e.Held.Trace
	began, others := duringHold(trace)
	overtaking := slices.IndexFunc(others, func(event inject.Event) bool { return event.Point == hold.Until })
	if overtaking < 0 {
		return nil
	}
	step := func(goroutine, point int, what string) {
		steps = append(steps, Step{nameOfGoroutine(trace, goroutine, began.Goroutine), e.Points.All[point].Where(), what})
	}
	step(began.Goroutine, began.Point, "is held before")
	if _, ended := longestSilence(trace); cause == Timing && ended.point != inject.NoPoint && ended.point != hold.Until {
		step(ended.goroutine, ended.point, fmt.Sprintf("waits %v at", trial.TwoFigures(ended.length)))
	}
	step(others[overtaking].Goroutine, hold.Until, "gets past")
	return steps
}

func nameOfGoroutine(trace inject.Trace, goroutine, held int) string {
	start := trace.StartedAt[goroutine]
	isSecond := goroutine != held && start == trace.StartedAt[held]
	isTests := strings.HasPrefix(start, "testing/")
	switch {
	case start == "" && goroutine == 1:
		return "the main goroutine"
	case start == "":
		return "a goroutine"
	case isTests && isSecond:
		return "another test's goroutine"
	case isTests:
		return "the test's goroutine"
	case isSecond:
		return "another goroutine started at " + start
	default:
		return "the goroutine started at " + start
	}
}
