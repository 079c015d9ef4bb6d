package search

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/sim"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/testkit"
)

func needsOf(f *diagnose.Finding) (needs []string) {
	for _, need := range f.Needs {
		needs = append(needs, need.Kind+": "+need.What)
	}
	return needs
}

func TestNeedsAreJustWhatAFailureCannotDoWithout(t *testing.T) {
	const hold, order = "hold: a goroutine that is late", "map: some orders of a map"
	for name, c := range map[string]struct {
		body   func(*sim.T)
		cause  diagnose.Cause
		needs  []string
		source string
	}{
		"one map of two": {func(t *sim.T) {
			t.Picks(inject.Map, "range labels", 8)
			t.Check(t.Picks(inject.Map, "range keys", 8) != 3, "lost")
		}, diagnose.Random, []string{order}, "range keys"},
		"a map that nearly always fails": {func(t *sim.T) {
			t.Check(t.Picks(inject.Map, "range keys", 8) == 3, "lost")
		}, diagnose.Random, []string{order}, "range keys"},
		"a map and a hold": {func(t *sim.T) {
			isLate := t.Overtaken("store", 50*us)
			t.Check(t.Picks(inject.Map, "range keys", 8) != 1 || !isLate, "lost")
		}, diagnose.Random, []string{hold, order}, "range keys"},
		"a map that a hold mostly gets by luck": {func(t *sim.T) {
			isLate := t.Overtaken("store", 50*us)
			t.Check(t.Picks(inject.Map, "range keys", 12) == 5 || !isLate, "lost")
		}, diagnose.Random, []string{hold, order}, "range keys"},
		"a map that is only reached": {func(t *sim.T) {
			t.Picks(inject.Map, "range labels", 8)
			t.Check(!t.Outlasted("store", 5*ms), "lost")
		}, diagnose.Timing, []string{hold}, ""},
		"a rare random number": {func(t *sim.T) { t.Check(!t.Chance(0.002), "lost") }, diagnose.Random, []string{"rand: some random numbers"}, "rand.Float64()"},
		"chance that we do not control": {func(t *sim.T) {
			t.Chance(0.5)
			t.Check(!t.Luck(0.13), "lost")
		}, diagnose.Unknown, nil, ""},
		"a weekend": {func(t *sim.T) { t.Check(t.Now("now").Weekday() != time.Sunday, "lost") }, diagnose.Timing, []string{"clock: a Sunday"}, ""},
		"the weekend on which the hunt runs": {func(t *sim.T) {
			now := t.Now("now")
			if !t.Plan.Clock.IsSet() {
				now = time.Now() // the fake clock starts on a Saturday
			}
			t.Check(now.Weekday() != time.Saturday, "lost")
		}, diagnose.Timing, []string{"clock: a Saturday"}, ""},
		"the last minute": {func(t *sim.T) { t.Check(t.Now("now").Minute() < 59, "lost") }, diagnose.Timing, []string{"clock: the last second of the hour"}, ""},
		"a leap day":      {func(t *sim.T) { t.Check(t.Now("now").Format("01-02") != "02-29", "lost") }, diagnose.Timing, []string{"clock: 29 February"}, ""},
		"midnight": {func(t *sim.T) {
			t.Check(t.Now("stamp").Day() == t.Now("compare").Day(), "lost")
		}, diagnose.Timing, []string{"clock: a new day between two readings"}, ""},
	} {
		simulate(t, name, func(t *testing.T) {
			r := mustSearch(t, options(10*time.Second), sim.New(subject(c.body)).Pool())
			testkit.Equal(t, summaries(r)[0][:len("TestSubject "+c.cause)], "TestSubject "+string(c.cause))
			f := r.Findings[0]
			testkit.Equal(t, needsOf(f), c.needs)
			if c.source != "" {
				testkit.Equal(t, f.ToSave.Choices[0].At.Statement, c.source)
			}
			if c.cause != diagnose.Unknown {
				testkit.Equal(t, f.With.Passes()+f.Without.Failures, 0)
			}
		})
	}
}

func TestLateTimersAreBlamedThoughSomeRunsPassByChance(t *testing.T) {
	// The passes come in a streak, as when the load on the machine changes.
	const streak, period = 3, 9
	for offset := range int64(period) {
		simulate(t, strconv.FormatInt(offset, 10), func(t *testing.T) {
			var runs atomic.Int64
			r := mustSearch(t, options(10*time.Second), sim.New(subject(func(t *sim.T) {
				t.Sleep(20 * ms)
				isLucky := t.Plan.Instrumented && !t.Plan.SkipIdle && (offset+runs.Add(1))%period < streak
				t.Check(t.Plan.Timeless || isLucky, "too few ticks")
			})).Pool())
			testkit.Equal(t, r.Findings[0].Cause, diagnose.Timing)
		})
	}
}

func TestAnotherFailureUnderAStoppedClockIsNoCure(t *testing.T) {
	for name, c := range map[string]struct {
		fails func(*sim.T) bool
		cause diagnose.Cause
	}{
		"a broken test": {func(t *sim.T) bool { t.Sleep(20 * ms); return true }, diagnose.Always},
		"a race":        {func(t *sim.T) bool { return t.Overtaken("store", 50*us) }, diagnose.Interleaving},
	} {
		simulate(t, name, func(t *testing.T) {
			r := mustSearch(t, options(10*time.Second), sim.New(subject(func(t *sim.T) {
				if hasFailed := c.fails(t); t.Plan.Timeless {
					t.Crash("no time has passed")
				} else {
					t.Check(!hasFailed, "lost")
				}
			})).Pool())
			testkit.Equal(t, r.Findings[0].Cause, c.cause)
		})
	}
}

func TestWhatOnlyOurControlBringsAboutIsNoFinding(t *testing.T) {
	for name, c := range map[string]struct {
		body func(*sim.T)
		note string
	}{
		"skipped time": {func(t *sim.T) { t.Sleep(time.Second); t.Check(!t.Plan.SkipIdle, "no reply") }, "took their real time"},
		"any set clock": {func(t *sim.T) {
			t.Now("now")
			t.Check(!t.Plan.Clock.IsSet(), "the file is old")
		}, "any clock that is set"},
		"a map that is never fair": {func(t *sim.T) {
			t.Work(20 * ms)
			seen := map[int]bool{}
			for range 100 {
				seen[t.Picks(inject.Map, "range keys", 2)] = true
			}
			t.Check(len(seen) == 2, "one key is never picked")
		}, "that chance will not bring about"},
		"a hold, but never on the real clock": {func(t *sim.T) { t.Check(!t.Outlasted("store", 5*ms) || !t.Plan.SkipIdle, "lost") }, "when idle time is skipped"},
	} {
		simulate(t, name, func(t *testing.T) {
			r := mustSearch(t, options(10*time.Second), sim.New(subject(c.body)).Pool())
			testkit.Equal(t, r.Tests[0].Reason, "")
			testkit.Equal(t, summaries(r), nil)
			testkit.Contains(t, strings.Join(r.Notes, "\n"), c.note)
		})
	}
}

func TestAStockRuntimeStillFindsAHold(t *testing.T) {
	simulate(t, "with its cause", func(t *testing.T) {
		p := sim.New(subject(func(t *sim.T) { t.Check(!t.Outlasted("store", 20*ms), "lost") }))
		p.IsStock = true
		testkit.Equal(t, summaries(mustSearch(t, options(10*time.Second), p.Pool())), []string{"TestSubject timing likely: lost"})
		for _, plan := range p.Plans() {
			testkit.Equal(t, plan.SkipIdle || plan.Choices != nil || plan.Clock.IsSet(), false)
		}
	})
}

func TestARunCostsItsCPUTime(t *testing.T) {
	simulate(t, "a slow test is searched before it has once run to its end", func(t *testing.T) {
		o := options(time.Minute)
		o.StopAtFirst = true
		r := mustSearch(t, o, sim.New(subject(func(t *sim.T) { t.Sleep(5 * time.Second); overtaken(t) })).Pool())
		testkit.Equal(t, r.Findings[0].FoundAfter < 1, true)
	})

	simulate(t, "statements without a conflict share runs", func(t *testing.T) {
		p := sim.New(subject(func(t *sim.T) {
			for _, statement := range strings.Fields("a b c d e f g h i j k l m n o p q r s t u v w x y z") {
				t.Check(true, statement)
			}
		}))
		o := options(0)
		o.Strategies, o.Overtime = []Strategy{Stalls{}}, time.Minute
		testkit.Equal(t, mustSearch(t, o, p.Pool()).Count(Searched), 1)
		var held []trial.Plan
		for _, plan := range p.Plans() {
			if plan.Holds != nil {
				held = append(held, plan)
			}
		}
		testkit.Equal(t, len(held), 1)
	})
}
