package sim

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// T is what a script acts through. As in a real test, it goes on after an error.
type T struct {
	*process
	name     string
	status   trial.Status
	subtests []trial.Subtest
}

// process is one run, while it is played.
type process struct {
	pkg  *Package
	Plan trial.Plan
	// Repeat counts from 1, and Before has the tests that have run in this process.
	Repeat int
	Before []string
	// Copies is the number of other runs under way.
	Copies int

	outcome            trial.Outcome
	hits               []int // by point
	draws              int
	hasDied, hasLeaked bool
}

// timeout is that of go test.
const timeout = 10 * time.Minute

// The goroutines of a trace.
const testGoroutine, otherGoroutine = 1, 2

func (p *Package) play(plan trial.Plan) *process {
	proc := &process{pkg: p, Plan: plan, Copies: len(p.running), hits: make([]int, len(p.points))}
	proc.outcome = trial.Outcome{Plan: plan, Results: map[string]trial.Result{}, Wall: StartUp, CPU: StartUp}
	proc.outcome.Trace = inject.Trace{Marks: map[int]inject.Mark{}, Sources: map[inject.Source]int{}, LastRead: map[int]time.Duration{}}
	main := &T{process: proc}
	main.Sleep(p.SetUp)
	proc.playTests()
	if proc.hasLeaked && proc.outcome.OK() {
		main.name = proc.Before[len(proc.Before)-1]
		main.die(trial.Failure{Signature: trial.Signature{Kind: trial.Crash, Detail: "leak"}, Message: "leak", Outside: true})
	}
	if plan.Instrumented {
		proc.outcome.Hits = proc.pointsHit()
	}
	if p.IsStock || !plan.Trace {
		proc.outcome.Trace.Marks, proc.outcome.Trace.Sources = nil, nil
	}
	return proc
}

// A role is a test's part in a process. It is made once, since a hunt plays millions of repeats.
type role struct {
	Test
	t         T
	beginning string // the statement
	result    trial.Result
}

func (proc *process) playTests() {
	roles := make([]role, len(proc.Plan.Tests))
	for i, name := range proc.Plan.Tests {
		name = trial.TopLevel(name)
		test := slices.IndexFunc(proc.pkg.Tests, func(test Test) bool { return test.Name == name })
		roles[i] = role{Test: proc.pkg.Tests[test], beginning: "begin " + name}
	}
	passes := proc.Plan.Passes()
	proc.Before = make([]string, 0, passes*len(roles))
	for proc.Repeat = 1; proc.Repeat <= passes && !proc.hasDied; proc.Repeat++ {
		for i := range roles {
			if !proc.hasDied {
				proc.playTest(&roles[i])
			}
		}
		if len(roles) == 1 && proc.outcome.Failures != nil {
			break // -failfast
		}
	}
	for _, r := range roles {
		if r.result.Repeats > 0 && proc.outcome.Results[r.Name].Status != trial.Failed {
			proc.outcome.Results[r.Name] = r.result
		}
	}
}

func (proc *process) playTest(r *role) {
	r.t = T{process: proc, name: r.Name, status: trial.Passed}
	began, t := proc.elapsed(), &r.t
	t.reach(r.beginning, 0, testGoroutine)
	r.Body(t)
	hasRun := func(s trial.Subtest) bool { return s.Status != trial.Skipped }
	if t.status == trial.Passed && t.subtests != nil && !slices.ContainsFunc(t.subtests, hasRun) {
		t.status = trial.RanNoSubtest
	}
	if r.result.Status != trial.Failed {
		r.result = trial.Result{Status: t.status, Elapsed: proc.elapsed() - began, Repeats: proc.Repeat, Subtests: t.subtests}
	}
	proc.Before = append(proc.Before, r.Name)
}

func (proc *process) elapsed() time.Duration { return proc.outcome.Wall + proc.outcome.Skipped }

func (proc *process) pointsHit() map[int]int {
	hit := map[int]int{}
	for point, hits := range proc.hits {
		if hits > 0 {
			hit[point] = hits
		}
	}
	return hit
}

// Run runs a subtest, unless the plan chooses another.
func (t *T) Run(name string, body func(*T)) {
	name = t.name + "/" + name
	if chosen := t.Plan.Tests[0]; t.hasDied || chosen != trial.TopLevel(chosen) && chosen != name {
		return
	}
	subtest := &T{process: t.process, name: name, status: trial.Passed}
	body(subtest)
	t.subtests = append(t.subtests, trial.Subtest{Name: name, Status: subtest.status})
	if subtest.status == trial.Failed {
		t.status = trial.Failed
	}
}

// Skip marks the test as skipped. The script should return.
func (t *T) Skip() { t.status = trial.Skipped }

// Ran reports whether a test has run earlier in this process.
func (t *T) Ran(test string) bool { return slices.Contains(t.Before, test) }

// Work takes CPU time.
func (t *T) Work(d time.Duration) {
	t.outcome.CPU += d
	t.take(d)
}

// Sleep takes time, or skips it as far as the time-out of go test.
func (t *T) Sleep(d time.Duration) {
	if !t.Plan.SkipIdle {
		t.take(d)
	} else if t.outcome.Skipped += d; t.outcome.Skipped >= timeout && !t.hasDied {
		t.outcome.Skipped = timeout
		t.timeOut()
	}
}

// take hangs if the time is more than the plan allows.
func (t *T) take(d time.Duration) {
	if t.hasDied {
		return
	}
	t.outcome.Wall += d
	if t.outcome.Wall > t.Plan.Limit {
		t.outcome.Wall, t.outcome.CPU = t.Plan.Limit, min(t.outcome.CPU, t.Plan.Limit)
		t.timeOut()
	}
}

func (t *T) timeOut() {
	t.outcome.TimedOut = true
	t.die(trial.Failure{Signature: trial.Signature{Kind: trial.Hang}, Message: "test timed out"})
}

// Deadlock hangs in a way that Go sees if there is no deadline.
func (t *T) Deadlock() {
	if t.Plan.NoDeadline {
		t.die(trial.Failure{Signature: trial.Signature{Kind: trial.Hang}, Message: "deadlock", Deadlock: true})
	}
	t.Sleep(max(2*t.Plan.Limit, timeout))
}

// Crash ends the process.
func (t *T) Crash(message string) {
	t.die(trial.Failure{Signature: trial.Signature{Kind: trial.Crash, Detail: message}, Message: message})
}

// Leak fails the process after its last test, as a check for leaked goroutines does.
func (t *T) Leak() { t.hasLeaked = true }

// WriteBesideSource changes a file that the test has found through runtime.Caller.
func (t *T) WriteBesideSource() { t.outcome.TouchedHome = !t.Plan.Home }

// Race is a data race, which only the detector sees.
func (t *T) Race() {
	if t.Plan.Race {
		t.fail(trial.Failure{Signature: trial.Signature{Kind: trial.Race}, Message: "data race"})
	}
}

// Check is an assertion, whose statement is its message.
func (t *T) Check(ok bool, message string) {
	point, _ := t.reach(message, inject.Checks, testGoroutine)
	if !ok {
		t.fail(trial.Failure{Signature: trial.Signature{Kind: trial.Assertion, At: t.lineOf(point)}, Message: message})
	}
}

func (t *T) die(f trial.Failure) {
	t.fail(f)
	t.hasDied = true
}

func (t *T) fail(f trial.Failure) {
	hasFailed := slices.ContainsFunc(t.outcome.Failures, func(earlier trial.Failure) bool { return earlier.Name() == t.name })
	if t.hasDied || hasFailed && !f.EndsProcess() {
		return
	}
	f.Test, f.Text, f.Excerpt, f.Repeat = trial.TopLevel(t.name), f.Message, f.Message, t.Repeat
	if f.Test != t.name {
		f.Subtest = t.name
	}
	if f.At.Path == "" {
		f.At = trial.Line{Path: "/m/" + f.Test + "_test.go", Number: 1}
	}
	t.status, t.outcome.Failures = trial.Failed, append(t.outcome.Failures, f)
}

// At reaches a statement beside a lock or a channel, and returns how long it was held there.
func (t *T) At(statement string) time.Duration {
	_, held := t.reach(statement, inject.Concurrency, otherGoroutine)
	return held
}

// ReadsClock is At for a statement that reads the clock.
func (t *T) ReadsClock(statement string) time.Duration {
	point, held := t.reach(statement, inject.UsesTime, testGoroutine)
	t.outcome.Trace.LastRead[point] = t.elapsed()
	t.outcome.Trace.Marks[point] = inject.Operates | inject.Conflicts | inject.ReadsWallClock
	return held
}

// Overtaken reports whether a goroutine was held at a statement for as long as the
// test's own goroutine needs to get past it.
func (t *T) Overtaken(statement string, margin time.Duration) bool {
	t.Work(margin)
	return t.contest(statement, margin)
}

// Outlasted is Overtaken where the test's goroutine waits for a timer.
func (t *T) Outlasted(statement string, margin time.Duration) bool {
	t.reach("wait for "+statement, inject.UsesTime, testGoroutine)
	return !t.Plan.Timeless && t.contest(statement, margin)
}

func (t *T) contest(statement string, margin time.Duration) bool {
	point, past := t.pointOf(statement, inject.Concurrency), t.pointOf("get past "+statement, 0)
	hold := t.hit(point, otherGoroutine)
	if hold == nil {
		return false
	}
	left, isOvertaken := hold.For, hold.For >= margin
	if isOvertaken {
		t.Sleep(margin)
		t.hit(past, testGoroutine)
		left -= margin
		if hold.Until == past {
			t.outcome.Released, left = true, 0
		}
	}
	t.Sleep(left)
	t.record(inject.HoldEnded, point, otherGoroutine)
	return isOvertaken
}

func (t *T) reach(statement string, traits inject.Trait, goroutine int) (point int, held time.Duration) {
	point = t.pointOf(statement, traits)
	hold := t.hit(point, goroutine)
	if hold == nil || t.Plan.Timeless {
		return point, 0
	}
	t.Sleep(hold.For)
	return point, hold.For
}

// hit counts and traces a point, and returns the hold that applies there, or nil.
func (t *T) hit(point, goroutine int) *inject.Hold {
	if t.hasDied {
		return nil
	}
	t.hits[point]++
	if clock := &t.Plan.Clock; clock.Point == point && clock.Hit == t.hits[point] && clock.IsSet() {
		t.outcome.ClockReachedAfter = t.elapsed()
	}
	t.record(inject.Reached, point, goroutine)
	for i := range t.Plan.Holds {
		if hold := &t.Plan.Holds[i]; hold.Point == point && hold.First <= t.hits[point] && t.hits[point] <= hold.Last {
			t.record(inject.HoldBegan, point, goroutine)
			return hold
		}
	}
	return nil
}

func (t *T) record(kind inject.EventKind, point, goroutine int) {
	if t.Plan.Trace {
		event := inject.Event{Kind: kind, Goroutine: goroutine, Point: point, Under: point, Caller: inject.NoPoint, Time: t.elapsed()}
		t.outcome.Trace.Events = append(t.outcome.Trace.Events, event)
	}
}

func (t *T) pointOf(statement string, traits inject.Trait) int {
	points := &t.pkg.points
	if point, exists := t.pkg.numbers[statement]; exists {
		return point
	}
	line, distance := len(*points)+1, inject.Near
	if traits.IsScheduling() {
		distance = inject.Beside
	}
	t.pkg.numbers[statement] = len(*points)
	t.hits = append(t.hits, 0)
	*points = append(*points, inject.Point{
		Path: "/m/script_test.go", Line: line, EndLine: line, Function: "script", Statement: statement,
		After: "before " + statement, Traits: traits, Distance: distance, Guard: inject.NoPoint, Previous: inject.NoPoint,
	})
	return len(*points) - 1
}

func (t *T) lineOf(point int) trial.Line {
	return trial.Line{Path: t.pkg.points[point].Path, Number: t.pkg.points[point].Line}
}
