package diagnose

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
)

// span is a hold in a trace.
type span struct {
	began inject.Event
	ended time.Duration
	// others has the points that other goroutines reached meanwhile.
	others []inject.Event
}

// spanOf returns the first time that a hold took effect.
func spanOf(trace inject.Trace, hold inject.Hold) (s span, isHeld bool) {
	start := slices.IndexFunc(trace.Events, func(e inject.Event) bool { return e.Kind == inject.HoldBegan && e.Point == hold.Point })
	if start < 0 {
		return s, false
	}
	s.began = trace.Events[start]
	for _, e := range trace.Events[start+1:] {
		s.ended = e.Time
		if e.Goroutine == s.began.Goroutine {
			break
		}
		if e.Kind == inject.Reached {
			s.others = append(s.others, e)
		}
	}
	return s, true
}

// showsOvertaking reports whether another goroutine got on in the same kind of code as
// the held one. A hold in the user's code that saw only library code may have begun
// after the test had failed, and seen nothing but its clean-up.
func (s span) showsOvertaking() bool {
	return slices.ContainsFunc(s.others, func(e inject.Event) bool { return inject.IsSite(s.began.Point) || !inject.IsSite(e.Point) })
}

// wasVisitedBefore reports whether a goroutine that is not held reached a point before the hold began.
func wasVisitedBefore(trace inject.Trace, hold inject.Hold, point int) bool {
	s, _ := spanOf(trace, hold)
	before := trace.Events[:slices.Index(trace.Events, s.began)]
	return slices.ContainsFunc(before, func(e inject.Event) bool {
		return e.Kind == inject.Reached && e.Point == point && e.Goroutine != s.began.Goroutine
	})
}

// longestSilence returns the longest stretch of a hold in which no goroutine reached
// a point, and the point at which the goroutine that ended it had waited, if any.
func longestSilence(trace inject.Trace, s span) (silence time.Duration, waitedAt int) {
	last, waitedAt := s.began.Time, inject.NoPoint
	for _, e := range s.others {
		if e.Time-last > silence {
			silence, waitedAt = e.Time-last, pointBefore(trace, e)
		}
		last = e.Time
	}
	return silence, waitedAt
}

func pointBefore(trace inject.Trace, event inject.Event) int {
	point := inject.NoPoint
	for _, e := range trace.Events {
		if e.Kind == inject.Reached && e.Goroutine == event.Goroutine && e.Time < event.Time {
			point = e.Point
		}
	}
	return point
}

// isGuard reports whether passing runs end without sitting through the margin.
func (e Evidence) isGuard() bool {
	if !e.Undisturbed.OK() || e.Undisturbed.Hits == nil {
		return false
	}
	if e.Undisturbed.Elapsed() < e.Margin/2 {
		return true
	}
	// The test is slow for some reason. Is it slow where the failing run waited?
	s, _ := spanOf(e.Failing.Trace, e.Plan.Holds[0])
	silence, waitedAt := longestSilence(e.Failing.Trace, s)
	if silence < e.Margin*3/4 || waitedAt == inject.NoPoint {
		return false
	}
	return timeSpentAt(e.Undisturbed.Trace, waitedAt) < e.Margin/2
}

func timeSpentAt(trace inject.Trace, point int) (total time.Duration) {
	last := map[int]inject.Event{}
	for _, e := range trace.Events {
		if e.Kind != inject.Reached {
			continue
		}
		if before, found := last[e.Goroutine]; found && before.Point == point {
			total += e.Time - before.Time
		}
		last[e.Goroutine] = e
	}
	return total
}

// timerAtMargin returns the sleep or the timer that ended nearest to the margin of a
// hold, and when. A hold any shorter does not break the test.
func timerAtMargin(trace inject.Trace, s span, margin time.Duration) (timer inject.Event, found bool) {
	miss := func(e inject.Event) time.Duration { return (endOf(e) - s.began.Time - margin).Abs() }
	for _, e := range trace.Events {
		isTimer := e.Kind == inject.TimerFired || e.Kind == inject.Sleep && e.Goroutine != s.began.Goroutine
		// A timer that nobody waits for fires only when its channel is looked at.
		isInHold := endOf(e) > s.began.Time && endOf(e) <= s.ended+max(margin, time.Millisecond)
		if isTimer && isInHold && (!found || miss(e) < miss(timer)) {
			timer, found = e, true
		}
	}
	return timer, found
}

func endOf(timer inject.Event) time.Duration {
	if timer.Kind == inject.Sleep {
		return timer.Time + timer.Length
	}
	return timer.Time
}

// isTestGoroutine reports whether a goroutine is one that runs a test function.
func isTestGoroutine(trace inject.Trace, goroutine int) bool {
	return slices.ContainsFunc(trace.Events, func(e inject.Event) bool { return e.Kind == inject.TestBegan && e.Goroutine == goroutine })
}

// returnBefore returns the end of the test that a goroutine's event descends from, if that
// came before a time. A test with parallel subtests ends with the last of them.
func returnBefore(trace inject.Trace, event inject.Event, limit time.Duration) (last inject.Event, hasEnded bool) {
	isOfTest, running := map[int]bool{}, map[int]bool{}
	for _, e := range trace.Events {
		isOfTest[e.Goroutine] = isOfTest[e.Goroutine] || e.Test == event.Test
	}
	for _, e := range trace.Events {
		switch {
		case !isOfTest[e.Goroutine] || e.Time > limit || hasEnded && len(running) == 0:
		case e.Kind == inject.TestBegan:
			running[e.Goroutine] = true
		case e.Kind == inject.TestReturned:
			delete(running, e.Goroutine)
			last, hasEnded = e, hasEnded || e.Test == event.Test
		}
	}
	if !hasEnded || len(running) > 0 || isTestGoroutine(trace, event.Goroutine) {
		return inject.Event{}, false
	}
	return last, true
}

// usesTime reports whether a trace has a sleep, a timer or a reading of the clock that
// is not package testing's own.
func usesTime(trace inject.Trace) bool {
	return slices.ContainsFunc(trace.Events, func(e inject.Event) bool {
		return e.Kind == inject.Sleep || e.Kind == inject.TimerFired || e.Kind == inject.ReadClock && !inject.IsSite(e.Point)
	})
}

func hasOwnGoroutines(trace inject.Trace) bool {
	first := 0
	for _, e := range trace.Events {
		if e.Kind != inject.Reached || inject.IsSite(e.Point) || e.Goroutine == mainGoroutine {
			continue
		}
		if first != 0 && e.Goroutine != first {
			return true
		}
		first = e.Goroutine
	}
	return false
}

const mainGoroutine = 1
