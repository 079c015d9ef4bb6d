package gate

import (
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// nesting finds the tests that a test runs itself through testing.RunTests, as those of a
// test library do to see them fail. go test reports them like any other, but it never
// starts a top-level test while another has neither ended nor paused.
type nesting struct {
	outer string
	// inner counts, by name, those that have not ended.
	inner map[string]int
}

// flatten turns an event of an inner test into output of the outer one, which judges it.
func (n *nesting) flatten(e gotest.Event) gotest.Event {
	top, _, isSubtest := strings.Cut(e.Test, "/")
	begins, ends := e.Action == "run" && !isSubtest, e.IsResult() && !isSubtest
	switch {
	case begins && n.outer == "":
		n.outer, n.inner = top, nil
		return e
	case begins && n.inner == nil:
		n.inner = map[string]int{top: 1}
	case begins:
		n.inner[top]++
	case n.inner[top] == 0:
		if e.Test == n.outer && (ends || e.Action == "pause") {
			n.outer, n.inner = "", nil
		}
		return e
	case ends:
		n.inner[top]--
	}
	if _, isResult := gotest.ParseResultLine(e.Output); isResult {
		e.Output = ""
	}
	return gotest.Event{Action: "output", Package: e.Package, Test: n.outer, Output: e.Output}
}
