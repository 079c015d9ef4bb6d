package gate

import (
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// nesting finds the tests that a test runs itself through testing.RunTests, as those of a
// test library do to see them fail. go test reports them like any other, but it never
// starts a top-level test while another is running, be that before its pause or after.
type nesting struct {
	// running holds go test's own top-level tests that have neither ended nor paused.
	running []string
	// inner counts, by name, the others that have not ended.
	inner map[string]int
}

// flatten turns an event of an inner test into output of the outer one, which judges it.
// Events do not say which of several parallel tests that is, so the latest gets the output.
func (n *nesting) flatten(e gotest.Event) gotest.Event {
	top, _, isSubtest := strings.Cut(e.Test, "/")
	switch {
	case e.Action == "run" && !isSubtest && len(n.running) > 0:
		if n.inner == nil {
			n.inner = map[string]int{}
		}
		n.inner[top]++
	case n.inner[top] == 0:
		if !isSubtest {
			n.follow(e)
		}
		return e
	case e.IsResult() && !isSubtest:
		n.inner[top]--
	}
	if _, isResult := gotest.ParseResultLine(e.Output); isResult {
		e.Output = ""
	}
	return gotest.Event{Action: "output", Package: e.Package, Test: n.running[len(n.running)-1], Output: e.Output}
}

// follow takes an event of one of go test's own top-level tests.
func (n *nesting) follow(e gotest.Event) {
	switch {
	case e.Action == "run" || e.Action == "cont":
		n.running = append(n.running, e.Test)
	case e.Action == "pause" || e.IsResult():
		n.running = slices.DeleteFunc(n.running, func(test string) bool { return test == e.Test })
	}
	if len(n.running) == 0 {
		n.inner = nil
	}
}
