package search

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/sim"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/testkit"
)

func withPoints(name string, points int, cpu, sleep time.Duration) sim.Test {
	var statements []string
	for i := range points {
		statements = append(statements, fmt.Sprint("step ", i))
	}
	return sim.Test{Name: name, Body: func(t *sim.T) {
		for _, statement := range statements {
			t.At(statement)
		}
		t.Work(cpu)
		t.Sleep(sleep)
	}}
}

func TestOneBudgetHoldsForAllPackages(t *testing.T) {
	simulate(t, "200 packages", func(t *testing.T) {
		var packages []*sim.Package
		var pools []*pool.Pool
		for i := range 200 {
			p := &sim.Package{Name: fmt.Sprint("p", i), Tests: []sim.Test{withPoints("TestA", 40, 0, 0)}, BuildTime: time.Second}
			if i == 150 {
				p.Tests = corpus["broken"]
			}
			packages, pools = append(packages, p), append(pools, p.Pool())
		}
		r := mustSearch(t, options(10*time.Second), pools...)
		testkit.Equal(t, len(r.Tests), 200)
		testkit.Equal(t, r.Count(NotRun), 0)
		testkit.Equal(t, summaries(r), []string{"TestSubject always seen: got A"})
		testkit.Equal(t, slices.ContainsFunc(packages, (*sim.Package).HasBinaries), false)
		if r.BuildSeconds < 200 || r.SecondsNeeded < 1 {
			t.Errorf("builds took %.0f s, and the rest is said to need %.0f s", r.BuildSeconds, r.SecondsNeeded)
		}
	})

	simulate(t, "what one leaves goes to another", func(t *testing.T) {
		heavy := &sim.Package{Name: "heavy", Tests: []sim.Test{withPoints("TestHeavy", 100, 100*ms, 0)}}
		light := &sim.Package{Name: "light", Tests: []sim.Test{passing("TestA"), passing("TestB"), passing("TestC")}}
		r := mustSearch(t, options(20*time.Second), heavy.Pool(), light.Pool())
		testkit.Equal(t, r.Count(Searched), 4)
	})

	simulate(t, "one that does not build stops no other", func(t *testing.T) {
		broken := &sim.Package{Name: "broken", Tests: []sim.Test{passing("TestA")}, BuildErrors: map[trial.Build]error{{}: errors.New("undefined: x")}}
		r, err := Search(t.Context(), []*pool.Pool{broken.Pool(), sim.New(subject(overtaken)).Pool()}, options(10*time.Second))
		testkit.Contains(t, fmt.Sprint(err), "undefined: x")
		testkit.Equal(t, states(r), map[string]State{"TestA": NotRun, "TestSubject": Found})
	})
}

func TestEveryTestHasAState(t *testing.T) {
	simulate(t, "slow tests do not starve quick ones", func(t *testing.T) {
		tests := []sim.Test{withPoints("TestEndless", 1, 0, time.Hour)}
		for i := range 10 {
			tests = append(tests, withPoints(fmt.Sprint("TestSlow", i), 100, 20*ms, 5*time.Second))
		}
		allSkipped := func(t *sim.T) { t.Run("db", (*sim.T).Skip) }
		tests = append(tests, withPoints("TestQuick", 20, 0, 0), subject(overtaken), sim.Test{Name: "TestSkips", Body: (*sim.T).Skip}, sim.Test{Name: "TestTable", Body: allSkipped})
		r := mustSearch(t, options(20*time.Second), sim.New(tests...).Pool())
		for name, want := range map[string]State{
			"TestEndless": NotRun, "TestSlow9": Partial, "TestQuick": Searched, "TestSubject": Found, "TestSkips": Skipped, "TestTable": Skipped,
		} {
			testkit.Equal(t, name+" "+string(states(r)[name]), name+" "+string(want))
		}
	})

	simulate(t, "without delay points", func(t *testing.T) {
		p := sim.New(subject(overtaken))
		p.BuildErrors = map[trial.Build]error{instrumentedBuild: errors.New("no overlay")}
		r := mustSearch(t, options(2*time.Second), p.Pool())
		testkit.Equal(t, r.Tests[0].Reason, "it could not be built with delay points")
		testkit.Equal(t, r.Swept, false)
	})

	simulate(t, "without the race detector", func(t *testing.T) {
		p := sim.New(subject(correct))
		p.BuildErrors = map[trial.Build]error{raceBuild: errors.New("no cgo")}
		r := mustSearch(t, options(2*time.Second), p.Pool())
		testkit.Equal(t, r.Tests[0].State, Searched)
		testkit.Contains(t, strings.Join(r.Notes, "\n"), "race detector is unavailable: no cgo")
	})

	simulate(t, "after an interruption", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		r, err := Search(ctx, []*pool.Pool{sim.New(subject(overtaken), withPoints("TestEndless", 1, 0, time.Hour)).Pool()}, options(time.Hour))
		testkit.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		testkit.Equal(t, states(r), map[string]State{"TestSubject": Found, "TestEndless": NotRun})
	})
}

func TestTheTimeNeededIsAboutRight(t *testing.T) {
	simulate(t, "for busy tests", func(t *testing.T) {
		newPool := func() *pool.Pool {
			return sim.New(withPoints("TestA", 60, 100*ms, 0), withPoints("TestB", 60, 50*ms, 0)).Pool()
		}
		short := mustSearch(t, options(3*time.Second), newPool())
		testkit.Equal(t, short.Count(Partial), 2)
		whole := time.Duration((short.Seconds + short.SecondsNeeded) * float64(time.Second))
		testkit.Equal(t, mustSearch(t, options(whole*3/2), newPool()).Count(Searched), 2)
		testkit.Equal(t, mustSearch(t, options(whole/2), newPool()).Count(Searched) < 2, true)
	})
}

func TestRunsAreCountedInCPUs(t *testing.T) {
	simulate(t, "busy ones take turns", func(t *testing.T) {
		p := sim.New(withPoints("TestA", 20, 200*ms, 0), withPoints("TestB", 20, 200*ms, 0), withPoints("TestC", 20, 200*ms, 0))
		o := options(20 * time.Second)
		o.Strategies = []Strategy{Stalls{}, Repeats{}}
		mustSearch(t, o, p.Pool())
		testkit.Equal(t, p.MostBusy(), sim.CPUs)
	})

	simulate(t, "sleeping ones share them", func(t *testing.T) {
		r := mustSearch(t, options(40*time.Second), sim.New(withPoints("TestTally", 150, ms, 5*time.Second)).Pool())
		testkit.Equal(t, r.Tests[0].State, Searched)
	})
}

func TestTheBudgetHoldsWhateverTheTestsDo(t *testing.T) {
	bodies := []func(*sim.T){overtaken, correct, (*sim.T).Skip, (*sim.T).Deadlock, corpus["broken"][0].Body, corpus["port"][0].Body, corpus["wakeup"][0].Body, corpus["keys"][0].Body}
	rapid.Check(t, func(rt *rapid.T) {
		var packages []*sim.Package
		tests := 0
		for i := range rapid.IntRange(1, 3).Draw(rt, "packages") {
			p := &sim.Package{Name: fmt.Sprint("p", i), BuildTime: rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(rt, "build")}
			for range rapid.IntRange(1, 3).Draw(rt, "tests") {
				body := bodies[rapid.IntRange(0, len(bodies)-1).Draw(rt, "body")]
				takes := rapid.SampledFrom([]time.Duration{20 * ms, 400 * ms, 3 * time.Second, time.Hour}).Draw(rt, "takes")
				tests++
				p.Tests = append(p.Tests, sim.Test{Name: fmt.Sprint("Test", tests), Body: func(t *sim.T) { t.Work(10 * ms); t.Sleep(takes); body(t) }})
			}
			packages = append(packages, p)
		}
		budget := time.Duration(rapid.IntRange(1, 6).Draw(rt, "budget")) * time.Second
		rapid.SyncTest(rt, func(rt *rapid.T) {
			var pools []*pool.Pool
			for _, p := range packages {
				pools = append(pools, p.Pool())
			}
			r, err := Search(rt.Context(), pools, options(budget))
			if err != nil || r.Seconds > 1.25*budget.Seconds() || len(r.Tests) != tests {
				rt.Fatalf("%d of %d tests have a state after %.2f s: %v", len(r.Tests), tests, r.Seconds, err)
			}
			for _, test := range r.Tests {
				if isFinished := test.State == Found || test.State == Searched; isFinished == (test.Reason != "") {
					rt.Fatalf("%+v", test)
				}
			}
		})
	})
}

func TestShardsShareOutEveryPointOnce(t *testing.T) {
	for _, shards := range [][]int{{0, 1, 2}, {1, 2, 3}} {
		simulate(t, fmt.Sprint(shards), func(t *testing.T) {
			owners := map[int]int{}
			for _, shard := range shards {
				p, o, mine := sim.New(withPoints("TestA", 150, 0, 0)), options(3*time.Second), map[int]bool{}
				o.Shard, o.Shards, o.Strategies = shard, 3, []Strategy{Stalls{}}
				mustSearch(t, o, p.Pool())
				for _, plan := range p.Plans() {
					if plan.TimeHeld() > o.MaxStall {
						t.Fatalf("%+v is over the cap", plan.Holds)
					}
					for _, hold := range plan.Holds {
						mine[hold.Point] = true
					}
				}
				for point := range mine {
					owners[point]++
				}
				testkit.Equal(t, len(mine) > 30, true)
			}
			for point := range 151 {
				testkit.Equal(t, owners[point], 1)
			}
		})
	}
}

// manyProcs is the strategy that docs/architecture.md shows.
type manyProcs struct{}

func (manyProcs) Profile() Profile { return Profile{Name: "64 processors", Scope: EachBatch, Share: 1} }

func (manyProcs) First(k Known) []trial.Plan { return k.under(trial.Setting{GOMAXPROCS: 64}) }

func (manyProcs) Later(k Known) iter.Seq[trial.Plan] { return k.inTurn(trial.Setting{GOMAXPROCS: 64}) }

func TestAStrategyOnlyProposesPlans(t *testing.T) {
	simulate(t, "and the rest follows", func(t *testing.T) {
		o := options(time.Minute)
		o.Strategies = append(Strategies(), manyProcs{})
		r := mustSearch(t, o, sim.New(subject(func(t *sim.T) { t.Check(t.Plan.GOMAXPROCS < 64, "too many shards") })).Pool())
		testkit.Equal(t, summaries(r), []string{"TestSubject environment seen: too many shards"})
		testkit.Equal(t, r.Findings[0].Condition, "GOMAXPROCS=64")
	})
}
