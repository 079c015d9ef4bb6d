//go:build go1.22

package hook

import (
	"runtime"
	"sync/atomic"
)

const (
	shortestPoll = 50_000 // nanoseconds
	// afterRelease gives the goroutine that has reached Until time to carry out
	// that statement.
	afterRelease = 1_000_000
	// headStart is what a held goroutine gets over an overtaker that was stopped.
	headStart = 300_000
	// debuggedPoll is the most that a stop in a debugger takes from a hold's limit.
	debuggedPoll = 1_000_000
)

//go:norace
func (h *Hold) applies(hit int32) bool {
	if h.Test != 0 {
		if h.Test != current().test {
			return false
		}
		hit = atomic.AddInt32(&h.Hits, 1)
	}
	return h.First <= hit && hit <= h.Last
}

//go:norace
func (h *Hold) hold(at place) {
	if shared.Tracing != 0 {
		recordAfresh()
		record(HoldBegan, at, 0, 0)
	}
	atomic.AddInt32(&h.Began, 1)
	if isTimeless() {
		freezeClock()
	} else if shared.Timeless != 0 {
		atomic.AddInt32(&shared.HeldWithTime, 1)
	}
	if h.Until < 0 {
		h.stall()
	} else if h.wait() {
		h.Released = 1
		if h.StopsOvertaker == 0 && h.holdAtUntil() == nil {
			pause(afterRelease)
		}
	}
	if shared.Tracing != 0 {
		record(HoldEnded, at, 0, 0)
	}
	atomic.AddInt32(&h.Ended, 1)
	if isTimeless() {
		freezeClock()
	}
}

//go:norace
func (h *Hold) stall() {
	if shared.Debugged == 0 {
		pause(h.Cap)
		return
	}
	for left := h.Cap; left > 0; left -= debuggedPoll {
		pause(min(left, debuggedPoll))
	}
}

//go:norace
func (h *Hold) isWaiting() bool { return atomic.LoadInt32(&h.Began) > atomic.LoadInt32(&h.Ended) }

// overtake is called by the goroutine that reaches Until during the hold.
//
//go:norace
func (h *Hold) overtake() {
	if h.holdAtUntil() == nil {
		h.Released = 1 // the process may end before the held goroutine notices
	}
	if h.StopsOvertaker == 0 {
		return
	}
	for h.isWaiting() {
		pause(shortestPoll)
	}
	pause(headStart)
}

//go:norace
func isTimeless() bool { return skipsIdle && shared.Timeless != 0 }

// freezeClock keeps real time, which a busy machine stretches, out of the run. Readings
// of the clock still differ, so that they tell what came first. In a hold they do not,
// since enough of them would end it.
//
//go:norace
func freezeClock() {
	const patience = 200_000_000
	tick := int64(1)
	if isAnyHeld() {
		tick = 0
	}
	patched.freezeClock(patience, tick)
}

//go:norace
func (h *Hold) holdAtUntil() *Hold {
	for i := range shared.HoldCount {
		if other := &shared.Holds[i]; other.Point == h.Until {
			return other
		}
	}
	return nil
}

// wait reports whether Until was reached in time.
//
//go:norace
func (h *Hold) wait() bool {
	began, limit := nanotime(), h.Cap
	count := &hits[h.Until]
	before := atomic.LoadInt32(count)
	if other := h.holdAtUntil(); other != nil { // its hit is the one that counts, even if that has come
		count, before = &other.Began, 0
	}
	for waited := int64(0); atomic.LoadInt32(count) == before; {
		if waited >= limit {
			return false
		}
		poll := min(max(waited/16, shortestPoll), limit-waited)
		if h.StopsOvertaker != 0 {
			poll = shortestPoll // or the other goroutines would get far meanwhile
		}
		if shared.Debugged != 0 {
			poll = min(poll, debuggedPoll)
		}
		pause(poll)
		waited += poll
		if shared.Debugged == 0 {
			waited = max(waited, nanotime()-began) // the clock may be stopped
		}
	}
	return true
}

//go:norace
func isAnyHeld() bool {
	for i := range shared.HoldCount {
		if shared.Holds[i].isWaiting() {
			return true
		}
	}
	return false
}

// pause never calls time.Sleep, which would move a synctest clock. On the real clock
// it is a system call, since Go's timers are no finer than a millisecond.
//
//go:norace
func pause(nanoseconds int64) {
	switch {
	case isTimeless() && isAnyHeld():
		// Longer holds still end later, but no timer of the test's is that short.
		const shrinkage = 10_000
		patched.sleep(1 + nanoseconds/shrinkage)
	case skipsIdle:
		patched.sleep(nanoseconds)
	default:
		runtime.Gosched() // or what this goroutine just woke would wait with it
		// A signal ends a sleep early, so it is taken up again.
		end := nanotime() + nanoseconds
		for left := nanoseconds; left > 0; left = end - nanotime() {
			sleep(left)
		}
	}
}

// waitAsSibling keeps a parallel test from going on before the first hold has begun.
//
//go:norace
func waitAsSibling(g *goroutine) {
	const limit = 400_000_000
	h := &shared.Holds[0]
	for waited := int64(0); h.SiblingsWait != 0 && g.test != h.Test && atomic.LoadInt32(&h.Began) == 0 && waited < limit; {
		poll := max(waited/16, shortestPoll)
		pause(poll)
		waited += poll
	}
}

// linger keeps the process alive for the goroutines that have outlived their tests,
// as a later test would.
//
//go:norace
func linger() {
	if shared.Tracing == 0 && !isAnyHeld() && !skipsIdle {
		return
	}
	var longest int64
	for i := range shared.HoldCount {
		longest = max(longest, shared.Holds[i].Cap)
	}
	pause(afterRelease)
	for waited := int64(afterRelease); isAnyHeld() && waited < longest; waited += waited / 4 {
		pause(waited/4 + afterRelease)
	}
}
