//go:build go1.22

package hook

import (
	"runtime"
	"sync/atomic"
)

// eventsPerPlace keeps a loop from filling the trace.
const eventsPerPlace = 4

var (
	recorded       [MaxPoints]uint8
	recordedAtSite [MaxSites][kinds]uint8
	held           bool
	// dumped holds, by goroutine number, whether its stack has been kept.
	dumped [1 << 16]bool
)

// mayRecord keeps half of the trace for what happens once a hold has begun.
//
//go:norace
func mayRecord(count *uint8) bool {
	if *count >= eventsPerPlace || !held && shared.EventCount > MaxEvents/2 {
		return false
	}
	*count++
	return true
}

// recordAfresh lets every place be seen again, since what the other goroutines
// do during a hold is what a trace is read for.
//
//go:norace
func recordAfresh() {
	held = true
	for point := range hits {
		recorded[point] = 0
	}
	for site := range min(shared.SiteCount, MaxSites) {
		recordedAtSite[site] = [kinds]uint8{}
	}
	firings = [len(firings)]uint8{}
}

//go:norace
func newEvent(object, detail int64) *Event {
	var index int32
	if patched != nil {
		index = patched.increment(&shared.EventCount) - 1
	} else {
		index = atomic.AddInt32(&shared.EventCount, 1) - 1
	}
	if index >= MaxEvents {
		return nil
	}
	event, g := &shared.Events[index], current()
	event.Time, event.Object, event.Detail = nanotime(), object, detail
	event.Point, event.Caller, event.Site, event.Test = g.point-1, g.caller-1, -1, g.test
	return event
}

//go:norace
func record(kind Kind, at place, object, detail int64) {
	event := newEvent(object, detail)
	if event == nil {
		return
	}
	event.Point, event.Site, event.Goroutine = at.point-1, at.site-1, goroutineNumber(event)
	event.Kind = kind

	if known := &dumped[event.Goroutine%int64(len(dumped))]; !*known {
		*known = true
		if stack := atomic.AddInt32(&shared.StackCount, 1) - 1; stack < MaxStacks {
			runtime.Stack(shared.Stacks[stack][:], false)
		}
	}
}

// goroutineNumber falls back on a stack dump, the only way that stock Go offers.
//
//go:norace
func goroutineNumber(event *Event) (number int64) {
	if patched != nil {
		return patched.goroutineNumber()
	}
	runtime.Stack(event.Dump[:], false)
	for _, digit := range event.Dump[len("goroutine "):] {
		if digit < '0' || digit > '9' {
			break
		}
		number = 10*number + int64(digit-'0')
	}
	return number
}

// firings counts the recorded ones by the point that set the timer.
var firings [1 << 12]uint8

// timerFired runs on the scheduler's stack, with the state of the goroutine that
// set the timer.
//
//go:norace
func timerFired(timer uintptr) {
	if point := current().point; point != 0 && mayRecord(&firings[int(point)%len(firings)]) {
		if event := newEvent(int64(timer), 0); event != nil {
			event.Kind = TimerFired
		}
	}
}
