//go:build go1.22

package hook

import (
	"runtime"
	"sync/atomic"
)

// eventsPerPoint keeps a loop from filling the trace. An event costs a stack
// dump, which is the only way that Go offers to learn which goroutine this is.
const eventsPerPoint = 4

var (
	recorded [MaxPoints]uint8
	held     bool
	// dumped holds, by goroutine number, whether its stack has been kept.
	dumped [1 << 16]bool
)

// mayRecord keeps half of the trace for what happens once a hold has begun.
//
//go:norace
func mayRecord(point int32) bool {
	if recorded[point] >= eventsPerPoint || !held && shared.EventCount > MaxEvents/2 {
		return false
	}
	recorded[point]++
	return true
}

// recordAfresh lets every point be seen again, since what the other goroutines
// do during a hold is what a trace is read for.
//
//go:norace
func recordAfresh() {
	held = true
	for point := range hits {
		recorded[point] = 0
	}
}

//go:norace
func record(point, kind int32) {
	index := atomic.AddInt32(&shared.EventCount, 1) - 1
	if index >= MaxEvents {
		return
	}
	event := &shared.Events[index]
	event.Time, event.Point = nanotime(), point
	runtime.Stack(event.Dump[:], false)
	for _, digit := range event.Dump[len("goroutine "):] {
		if digit < '0' || digit > '9' {
			break
		}
		event.Goroutine = 10*event.Goroutine + int64(digit-'0')
	}
	event.Kind = kind

	if known := &dumped[event.Goroutine%int64(len(dumped))]; !*known {
		*known = true
		if stack := atomic.AddInt32(&shared.StackCount, 1) - 1; stack < MaxStacks {
			runtime.Stack(shared.Stacks[stack][:], false)
		}
	}
}
