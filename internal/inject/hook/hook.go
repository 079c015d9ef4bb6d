//go:build go1.22

// Package hook is compiled into instrumented tests, where every statement calls
// At. The build lines let it use features that a module's go line would forbid.
//
// It must not order one goroutine after another, or it would hide the races it
// is there to show. So it uses no lock or channel, and its atomic counters lie in
// mapped memory, which the race detector does not watch. Nor does it allocate.
package hook

import (
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"unsafe"
)

var (
	modes  [MaxPoints]uint8
	shared *Shared
	hits   []int32
)

// nanotime is the real clock, even inside a synctest bubble.
//
//go:linkname nanotime runtime.nanotime
func nanotime() int64

func besideBinary(name string) string {
	binary, _ := os.Executable()
	return filepath.Join(filepath.Dir(binary), name)
}

func init() {
	file, err := os.OpenFile(besideBinary(SharedFile), os.O_RDWR, 0)
	if err != nil {
		return // this run is not armed
	}
	defer file.Close()
	info, err := file.Stat()
	check(err)
	start := mapFile(file, int(info.Size()))
	shared = (*Shared)(start)
	afterShared := unsafe.Add(start, unsafe.Sizeof(*shared))
	hits = unsafe.Slice((*int32)(afterShared), shared.Points)
	copy(modes[:], unsafe.Slice((*uint8)(unsafe.Add(afterShared, 4*len(hits))), len(hits)))
}

// At is small enough to be inlined, so that a point which is off is no call.
//
//go:norace
func At(point int) {
	if modes[point] != 0 {
		reach(int32(point))
	}
}

//go:norace
//go:noinline
func reach(point int32) {
	hit := atomic.AddInt32(&hits[point], 1)
	if modes[point] == Record && mayRecord(point) {
		record(point, Reached)
	}
	if hit >= MaxHits {
		modes[point] = 0
	}
	for i := range shared.HoldCount {
		if h := &shared.Holds[i]; h.Point == point && h.First <= hit && hit <= h.Last {
			hold(h)
		}
	}
}

const (
	shortestPoll = 50_000 // nanoseconds
	// afterRelease gives the goroutine that has reached Until time to carry out
	// that statement.
	afterRelease = 1_000_000
)

//go:norace
func hold(h *Hold) {
	if shared.Tracing != 0 {
		recordAfresh()
		record(h.Point, HoldBegan)
	}
	if h.Until < 0 {
		pause(h.Cap)
	} else if waitFor(h.Until, h.Cap) {
		h.Released = 1
		pause(afterRelease)
	}
	if shared.Tracing != 0 {
		record(h.Point, HoldEnded)
	}
}

// waitFor reports whether a point was reached within a time.
//
//go:norace
func waitFor(point int32, limit int64) bool {
	began, before := nanotime(), atomic.LoadInt32(&hits[point])
	for atomic.LoadInt32(&hits[point]) == before {
		waited := nanotime() - began
		if waited >= limit {
			return false
		}
		pause(min(max(waited/16, shortestPoll), limit-waited))
	}
	return true
}

// pause is a system call, since time.Sleep would move a synctest clock.
//
//go:norace
func pause(nanoseconds int64) {
	runtime.Gosched() // or what this goroutine just woke would wait with it
	// A signal ends a sleep early, so it is taken up again.
	end := nanotime() + nanoseconds
	for left := nanoseconds; left > 0; left = end - nanotime() {
		sleep(left)
	}
}

func check(err error) {
	if err != nil {
		panic("flakelab hook: " + err.Error())
	}
}
