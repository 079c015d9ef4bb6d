//go:build go1.22

package hook

import (
	"sync/atomic"
	"unsafe"
)

// patchedRuntime is what flakelab adds to Go's runtime.
type patchedRuntime struct {
	listen          func(operation func(kind int32, object uintptr, detail int64, name string) int64, timerFired func(uintptr))
	goroutine       func() unsafe.Pointer
	goroutineNumber func() int64
	increment       func(count *int32) int32
	lineAt          func(pc uintptr) (function, path string, line int)
	// skipIdle adds the time that it skips to a counter. Nil ends the skipping.
	skipIdle     func(skipped *int64)
	sleep        func(nanoseconds int64)
	freezeClock  func(patience, tick int64)
	releaseClock func()
}

// patched is nil on a stock runtime. A file that only the overlay has sets it.
var patched *patchedRuntime

// goroutine is what the hook keeps in each one. A new goroutine inherits test and
// caller. Numbers of points and sites count from 1, so that zero means none.
type goroutine struct {
	test          uint32
	caller        int32
	point, site   int32
	isInOperation int32
}

// unknownGoroutine stands for all of them on a stock runtime.
var unknownGoroutine goroutine

//go:norace
func current() *goroutine {
	if patched == nil {
		return &unknownGoroutine
	}
	return (*goroutine)(patched.goroutine())
}

var (
	skipsIdle        bool
	began            int64
	earlierProcesses int32
)

func takeControl() {
	began = nanotime()
	// A process that a test has started may be waiting for that test.
	earlierProcesses = atomic.AddInt32(&shared.Processes, 1) - 1
	isFirstProcess := earlierProcesses == 0
	if shared.SkipsIdle != 0 && isFirstProcess {
		skipsIdle = true
		patched.skipIdle(&shared.Skipped)
	}
	if shared.Watches != 0 && isFirstProcess {
		watch = newWatcher()
	}
	for kind := Sync; kind < SetVariable; kind++ {
		needsSite[kind] = shared.Tracing != 0 || kind <= ReadFile && shared.TargetCount > 0
	}
	for _, choice := range shared.Choices[:shared.ChoiceCount] {
		needsSite[choice.Kind] = true
	}
	if shared.Tracing != 0 {
		patched.listen(operation, timerFired)
	} else {
		patched.listen(operation, nil)
	}
}
