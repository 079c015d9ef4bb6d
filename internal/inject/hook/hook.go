// Package hook is compiled into instrumented tests, where every statement calls
// At. It uses no language feature that a module's go line could forbid.
//
// It must not order one goroutine after another, or it would hide the races it
// is there to show. So its counters are plain memory that the race detector
// does not watch, and two goroutines may now and then count one hit together.
package hook

import (
	"runtime"
	"syscall"
)

// The environment variables through which a run is set up.
const (
	// HitsVariable names a file of one int32 for each point. It is mapped into
	// memory, so that the counts outlive a crash.
	HitsVariable = "FLAKELAB_HITS"
	// StallsVariable holds four numbers for each stall, each followed by a
	// space: the point, its first and last hit, and microseconds.
	StallsVariable = "FLAKELAB_STALLS"
)

// MaxHits is where counting stops, which keeps hot loops from fighting over memory.
const MaxHits = 1 << 16

var (
	hits   []int32
	stalls []int32
)

func init() {
	path, _ := syscall.Getenv(HitsVariable)
	plan, _ := syscall.Getenv(StallsVariable)
	// A test that starts its own binary again must not pass them on.
	_ = syscall.Unsetenv(HitsVariable)
	_ = syscall.Unsetenv(StallsVariable)
	if path == "" {
		return
	}
	hits = mapCounters(path)
	var n int32
	for _, digit := range plan {
		if digit == ' ' {
			stalls, n = append(stalls, n), 0
		} else {
			n = 10*n + digit - '0'
		}
	}
}

// At counts a hit of a point, and stalls if the plan says so.
//
//go:norace
//go:noinline
func At(point int) {
	if point >= len(hits) || hits[point] >= MaxHits {
		return
	}
	hit := hits[point] + 1
	hits[point] = hit
	for i := 0; i+3 < len(stalls); i += 4 {
		if int(stalls[i]) == point && stalls[i+1] <= hit && hit <= stalls[i+2] {
			runtime.Gosched() // or what this goroutine just woke would wait with it
			// A system call, since time.Sleep would move a synctest clock.
			sleep(int64(stalls[i+3]))
		}
	}
}

func check(err error) {
	if err != nil {
		panic("flakelab hook: " + err.Error())
	}
}
