package search

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/sim"
	"github.com/flakelab/flakelab/internal/testkit"
)

const (
	us = time.Microsecond
	ms = time.Millisecond
)

// simulate runs a subtest on a fake clock.
func simulate(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func options(budget time.Duration) Options {
	return Options{Budget: budget, MaxStall: 250 * ms, RemoteFrom: 100 * ms, Seed: 1}
}

func mustSearch(t *testing.T, o Options, pools ...*pool.Pool) *Result {
	t.Helper()
	result, err := Search(t.Context(), pools, o)
	testkit.Must(t, err)
	if limit := (o.Budget + o.Overtime).Seconds() * 1.25; result.Seconds > limit {
		t.Errorf("the search took %.2f s, and may take %.2f", result.Seconds, limit)
	}
	return result
}

func subject(body func(*sim.T)) sim.Test { return sim.Test{Name: "TestSubject", Body: body} }

func passing(name string) sim.Test { return sim.Test{Name: name, Body: func(*sim.T) {}} }

// summaries spells each finding: "TestA timing likely: its message".
func summaries(r *Result) (lines []string) {
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprintf("%s %s %s: %s", f.Name(), f.Cause, f.Risk, f.Failure))
	}
	return lines
}

func states(r *Result) map[string]State {
	byName := map[string]State{}
	for _, t := range r.Tests {
		byName[t.Test] = t.State
	}
	return byName
}

func heldStatement(f *diagnose.Finding) string { return f.ToSave.Stalls[0].Statement }

func checkMargin(t *testing.T, f *diagnose.Finding, want time.Duration) {
	t.Helper()
	if got := time.Duration(f.Margin); got < want || got > want*13/10 {
		t.Errorf("the margin is %v, want a little over %v", got, want)
	}
}
