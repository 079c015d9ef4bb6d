package search

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/sim"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/testkit"
)

func remembering(budget time.Duration, memory map[string]*Memory, seed uint64) Options {
	o := options(budget)
	o.Memory, o.Seed = memory, seed
	return o
}

func TestShortSearchesAddUpToALongOne(t *testing.T) {
	for name, newPools := range map[string]func() []*pool.Pool{
		"one test with many points": func() []*pool.Pool { return []*pool.Pool{sim.New(withPoints("TestA", 150, 50*ms, 0)).Pool()} },
		"many packages": func() (pools []*pool.Pool) {
			for i := range 8 {
				p := &sim.Package{Name: fmt.Sprint("p", i), Tests: []sim.Test{withPoints("TestA", 30, 20*ms, 0), withPoints("TestB", 10, 20*ms, 0)}}
				pools = append(pools, p.Pool())
			}
			return pools
		},
	} {
		simulate(t, name, func(t *testing.T) {
			long := mustSearch(t, options(5*time.Minute), newPools()...)
			testkit.Equal(t, long.Count(Searched), len(long.Tests))
			short, memory := time.Duration(0.75*long.SearchedAfter*float64(time.Second)), map[string]*Memory{}
			first := mustSearch(t, remembering(short, memory, 1), newPools()...)
			testkit.Equal(t, first.Count(Searched) < len(long.Tests), true)
			second := mustSearch(t, remembering(short, memory, 2), newPools()...)
			testkit.Equal(t, second.Count(Searched), len(long.Tests))
		})
	}
}

func TestAResumedSearch(t *testing.T) {
	simulate(t, "keeps its findings, and goes on with later turns", func(t *testing.T) {
		memory := map[string]*Memory{}
		newPackage := func() *sim.Package { return sim.New(subject(overtaken), withPoints("TestB", 5, ms, 0)) }
		first := mustSearch(t, remembering(10*time.Second, memory, 1), newPackage().Pool())
		p := newPackage()
		second := mustSearch(t, remembering(2*time.Second, memory, 2), p.Pool())
		testkit.Equal(t, summaries(second), summaries(first))
		testkit.Equal(t, states(second), map[string]State{"TestSubject": Found, "TestB": Searched})
		stalls := map[string]int{}
		for _, plan := range p.Plans() {
			if plan.Holds != nil {
				stalls[plan.Tests[len(plan.Tests)-1]]++
			}
		}
		testkit.Equal(t, []bool{stalls["TestSubject"] > 0, stalls["TestB"] > 0}, []bool{false, true})
	})

	simulate(t, "looks again at a test that always failed", func(t *testing.T) {
		memory := map[string]*Memory{}
		mustSearch(t, remembering(5*time.Second, memory, 1), sim.New(corpus["broken"]...).Pool())
		r := mustSearch(t, remembering(5*time.Second, memory, 2), sim.New(subject(correct)).Pool())
		testkit.Equal(t, states(r), map[string]State{"TestSubject": Searched})
	})
}

func TestEveryTestRunsBeforeAnyIsSearched(t *testing.T) {
	simulate(t, "in a budget that has room for little else", func(t *testing.T) {
		var tests []sim.Test
		for i := range 100 {
			tests = append(tests, withPoints(fmt.Sprint("Test", i), 40, 50*ms, 0))
		}
		testkit.Equal(t, mustSearch(t, options(3*time.Second), sim.New(tests...).Pool()).Count(NotRun), 0)
	})
}

func TestCostlyTestsWaitForTheOthers(t *testing.T) {
	simulate(t, "in all packages", func(t *testing.T) {
		var pools []*pool.Pool
		for _, name := range []string{"a", "b"} {
			p := &sim.Package{Name: name, Tests: []sim.Test{withPoints("TestHeavy", 40, 2*time.Second, 0)}}
			for i := range 20 {
				p.Tests = append(p.Tests, withPoints(fmt.Sprint("Test", i), 20, 10*ms, 0))
			}
			pools = append(pools, p.Pool())
		}
		testkit.Equal(t, mustSearch(t, options(25*time.Second), pools...).Count(Searched) >= 38, true)
	})
}

func TestAShardDoesNotWaitForTheSlowTestsOfOthers(t *testing.T) {
	simulate(t, "but has their quick ones in its orders", func(t *testing.T) {
		p := sim.New(passing("TestOwn"), passing("TestQuick"), withPoints("TestSlow", 1, time.Minute, 0))
		own, o := p.Pool("TestOwn"), options(3*time.Second)
		own.Elsewhere = []string{"TestQuick", "TestSlow"}
		testkit.Equal(t, states(mustSearch(t, o, own)), map[string]State{"TestOwn": Searched})
		isReversed := func(plan trial.Plan) bool { return slices.Equal(plan.Tests, []string{"TestQuick", "TestOwn"}) }
		testkit.Equal(t, slices.ContainsFunc(p.Plans(), isReversed), true)
	})
}

func TestAShardReportsWhatItsSlowTestDoesToAnother(t *testing.T) {
	simulate(t, "since the other shard leaves that test out", func(t *testing.T) {
		victim := subject(func(t *sim.T) { t.Check(len(t.Plan.Tests) < 2 || t.Plan.Tests[0] != "TestSlow", "polluted") })
		own := sim.New(victim, withPoints("TestSlow", 1, 0, time.Second)).Pool("TestSlow")
		own.Elsewhere = []string{"TestSubject"}
		testkit.Equal(t, summaries(mustSearch(t, options(10*time.Second), own)), []string{"TestSubject order seen: polluted"})
	})
}

func TestShardsOfOneTestMergeToItsWeakestState(t *testing.T) {
	in := func(state State) *Result {
		return &Result{Tests: []Coverage{{Package: "m", Test: "TestA", State: state}}}
	}
	testkit.Equal(t, states(Merge(in(Searched), in(Partial), in(Searched))), map[string]State{"TestA": Partial})
	testkit.Equal(t, states(Merge(in(Partial), in(Found))), map[string]State{"TestA": Found})
}
