package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/search"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// The results in this file are made up, so no test of a hunt's report depends on timing.

const (
	testsGoroutine  = "the test's goroutine"
	workerGoroutine = "the goroutine started at inbox/inbox.go:21"
)

func moment(goroutine, microseconds int, where, source string, mark diagnose.Mark) diagnose.Moment {
	return diagnose.Moment{Goroutine: goroutine, Time: time.Duration(microseconds) * time.Microsecond, Where: where, Source: source, Mark: mark}
}

func failureOf(test, text string) trial.Failure {
	return trial.Failure{Signature: trial.Signature{Test: test}, Text: text}
}

// overtakenFinding has both runs, in which the goroutines first appear in different orders.
func overtakenFinding() *diagnose.Finding {
	const failure = "--- FAIL: TestDeliver\n    inbox_test.go:17: got 0 messages, want 1"
	f := &diagnose.Finding{
		Package: "example.com/inbox", Cause: diagnose.Interleaving, Risk: diagnose.Likely,
		Where: "inbox/inbox.go:24", Source: "b.stored = append(b.stored, m)", Caller: "inbox/inbox_test.go:14",
		Needs: []diagnose.Need{{Kind: "hold", What: "a goroutine is late", Where: "inbox/inbox.go:24"}},
		Story: []diagnose.Step{
			{Goroutine: workerGoroutine, What: "is held before", Where: "inbox/inbox.go:24"},
			{Goroutine: testsGoroutine, What: "gets past", Where: "inbox/inbox.go:33"},
			{Goroutine: testsGoroutine, What: "fails"},
		},
		Condition: "a hold before inbox.go:24 (hit 1) until another goroutine has passed inbox.go:33, for at most 250ms",
		With:      trial.Count{Failures: 20, Runs: 20}, Control: "without it", Without: trial.Count{Runs: 20},
		Remedy:  "Another goroutine can get ahead at this line. Make the steps one, or wait for the state that the next step needs.",
		Failure: failure, Failed: failureOf("TestDeliver", failure+"\n    inbox_test.go:9: closing the inbox"),
		Recipe: ".flakelab/TestDeliver-interleaving-b3fe42150d4d.json", Output: ".flakelab/TestDeliver-interleaving-b3fe42150d4d.log",
	}
	f.Passing = diagnose.Timeline{Goroutines: []string{testsGoroutine, workerGoroutine}, Moments: []diagnose.Moment{
		moment(0, 0, "inbox/inbox_test.go:15", "<-done", ""),
		moment(1, 12, "inbox/inbox.go:23", "close(done)", ""),
		moment(1, 14, "inbox/inbox.go:24", "b.stored = append(b.stored, m)", ""),
		moment(0, 40, "inbox/inbox.go:33", "return len(b.stored)", ""),
		moment(0, 42, "inbox/inbox_test.go:16", "if got != 1 {", ""),
	}}
	f.Failing = diagnose.Timeline{Goroutines: []string{workerGoroutine, testsGoroutine}, Moments: []diagnose.Moment{
		moment(0, 0, "inbox/inbox.go:23", "close(done)", ""),
		moment(0, 3, "inbox/inbox.go:24", "b.stored = append(b.stored, m)", diagnose.Held),
		moment(1, 30, "inbox/inbox_test.go:15", "<-done", ""),
		moment(1, 55, "inbox/inbox.go:33", "return len(b.stored)", diagnose.Decisive),
		moment(0, 1203, "inbox/inbox.go:24", "b.stored = append(b.stored, m)", diagnose.Released),
		moment(1, 1210, "inbox/inbox_test.go:16", "if got != 1 {", ""),
		moment(1, 1215, "inbox/inbox_test.go:17", `t.Errorf("got %d messages, want 1", got)`, diagnose.Failed),
	}}
	f.Failing.Moments[3].Note, f.Failing.Moments[3].Omitted = "gets past while the other goroutine is held", 7
	return f
}

// crowdedFinding is as big as a finding gets. Two goroutines of each run are not in the other.
func crowdedFinding() *diagnose.Finding {
	f := overtakenFinding()
	f.Failed.Subtest, f.Cause = "TestTransportReusesConnections/"+strings.Repeat("with_a_long_name_", 5), diagnose.Timing
	f.Where, f.Also = "internal/transport/connectionpool/connectionpool_test.go:1944", []*diagnose.Finding{overtakenFinding()}
	f.Passing, f.Failing = crowdedTimeline(1944), crowdedTimeline(1946)
	for i, mark := range map[int]diagnose.Mark{5: diagnose.Held, 9: diagnose.Decisive, 11: diagnose.Released, 39: diagnose.Failed} {
		f.Failing.Moments[i].Mark = mark
	}
	f.Failing.Moments[8].Omitted = 12345
	return f
}

func crowdedTimeline(firstLine int) (t diagnose.Timeline) {
	const goroutines, moments = 6, 40
	sources := []string{
		"pc.mu.Lock()",
		`if err := pc.transport.roundTripWithDeadline(ctx, request, time.Now().Add(pc.idleTimeout), retryPolicy{}); err != nil {`,
		"select {",
		strings.Repeat("x", 120),
	}
	for i := range goroutines {
		t.Goroutines = append(t.Goroutines, fmt.Sprint("the goroutine started at net/http/transport.go:", firstLine+i))
	}
	for i := range moments {
		where := fmt.Sprint("internal/transport/connectionpool/connectionpool.go:", 100+i)
		t.Moments = append(t.Moments, moment(i%goroutines, i*i*150, where, sources[i%len(sources)], ""))
	}
	return t
}

// orderFinding has no run to show.
func orderFinding() *diagnose.Finding {
	return &diagnose.Finding{
		Package: "example.com/inbox", Cause: diagnose.Order, Risk: diagnose.Seen,
		Where: "inbox/pool_test.go:9", Source: `t.Error("the pool is full")`, Caller: "inbox/pool_test.go:9",
		Needs: []diagnose.Need{{Kind: "test", What: "TestWrite runs first", Where: "inbox/pool_test.go:14"}, {Kind: "race"}},
		Changes: []diagnose.Change{
			{Kind: "variable", Name: "inUse", Where: "inbox/pool_test.go:15", IsUndone: true},
			{Kind: "environment", Name: "POOL_SIZE"},
		},
		Condition: "after TestWrite", With: trial.Count{Failures: 20, Runs: 20},
		Failure: "the pool is full", Failed: failureOf("TestVictim", "the pool is full\n"), Recipe: "victim.json",
	}
}

func resultWith(findings ...*diagnose.Finding) *search.Result {
	r := &search.Result{
		Findings: findings, Notes: []string{"TestListen fails only beside another copy of itself."},
		Tried:       []search.Tried{{What: "injected delays", Runs: 1840}, {What: "other orders", Runs: 96}},
		Unexplained: 1, CleanRuns: 300, High: 0.01, Seconds: 12, Seed: 7, RemoteFrom: trial.Duration(100 * time.Millisecond),
	}
	for _, f := range findings {
		r.Tests = append(r.Tests, search.Coverage{Test: f.Failed.Test, State: search.Found})
	}
	r.Tests = append(r.Tests,
		search.Coverage{Test: "TestEmpty", State: search.Searched},
		search.Coverage{Test: "TestWindows", State: search.Skipped, Reason: "it skips itself"},
		search.Coverage{Test: "TestListen", State: search.Partial, Reason: "it never passed"},
		search.Coverage{Test: "TestSlow", State: search.NotRun})
	return r
}

const hostileText = "</pre></code><script>alert(1)</script><img src=x>\"'&\x1b[31m\x00"

// resultSaying has one text in every field that comes from the user's code.
func resultSaying(text string) *search.Result {
	run := diagnose.Timeline{
		Goroutines: []string{text},
		Moments:    []diagnose.Moment{{Where: text, Source: text, Note: text, Mark: diagnose.Failed}},
	}
	r := resultWith(&diagnose.Finding{
		Package: text, Where: text, Source: text, Caller: text + "caller", Condition: text, Control: text, Remedy: text,
		Needs:   []diagnose.Need{{Kind: text, What: text, Where: text}},
		Changes: []diagnose.Change{{Kind: text, Name: text, Where: text}},
		Story:   []diagnose.Step{{Goroutine: text, What: text, Where: text}},
		Failure: text, Failed: failureOf(text, text+"more"), Output: text, Recipe: text,
		OnlyInPassing: []string{text}, OnlyInFailing: []string{text}, Passing: run, Failing: run,
	})
	r.Notes, r.Tests[0].Reason = []string{text}, text
	return r
}
