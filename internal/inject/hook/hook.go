//go:build go1.22

// Package hook is compiled into instrumented tests, where every statement calls
// At, and a patched runtime reports its operations. The build lines let it use
// features that a module's go line would forbid.
//
// It must not order one goroutine after another, or it would hide the races it
// is there to show. So it uses no lock or channel, and its atomic counters lie in
// mapped memory, which the race detector does not watch. Nor does it allocate. Only
// the watching of shared state, which has runs of its own, is free of these rules.
package hook

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"unsafe"
)

var (
	modes  [MaxPoints]uint8
	shared *Shared
	hits   []int32
	marks  []uint8
)

// nanotime is the runtime's clock, even inside a synctest bubble.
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
	marks = unsafe.Slice((*uint8)(unsafe.Add(afterShared, 5*len(hits))), len(hits))
	if patched != nil {
		takeControl()
	}
}

// At is small enough to be inlined, so that a point which is off is no call.
//
//go:norace
func At(point int) {
	if modes[point] != 0 {
		reachStatement(int32(point))
	}
}

//go:norace
//go:noinline
func reachStatement(point int32) {
	g, here := current(), place{point: point + 1}
	if g.point == 0 && patched != nil {
		marks[point] |= Begins
	}
	g.point = point + 1
	if modes[point]&OfTest != 0 {
		g.caller = point + 1
	}
	if watch != nil {
		watch.reach(g, point)
	}
	if modes[point]&Record != 0 && mayRecord(&recorded[point]) {
		record(Reached, here, 0, 0)
	}
	reach(point, here)
}

// reach counts a hit of a statement, or of a site in a library.
//
//go:norace
func reach(point int32, at place) {
	hit := atomic.AddInt32(&hits[point], 1)
	if hit >= MaxHits {
		modes[point] = 0
	}
	for i := range shared.HoldCount {
		if h := &shared.Holds[i]; h.Point == point && h.applies(hit) {
			h.hold(at)
		} else if h.Until == point && h.isWaiting() {
			h.overtake()
		}
	}
	if point == shared.ClockPoint && hit == shared.ClockHit && patched != nil {
		shared.ClockReachedAfter = nanotime() - began
		patched.releaseClock()
		if shared.Tracing != 0 {
			recordAfresh()
			record(ClockReached, at, 0, 0)
		}
	}
}

func check(err error) {
	if err != nil {
		panic("flakelab hook: " + err.Error())
	}
}
