package search

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/sim"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestEveryFailureIsReported(t *testing.T) {
	simulate(t, "the likeliest first", func(t *testing.T) {
		r := mustSearch(t, options(time.Minute), sim.New(subject(func(t *sim.T) {
			t.Check(!t.Outlasted("start", 200*ms), "remote")
			t.Check(!t.Outlasted("elect", 70*ms), "wide")
			t.Check(t.Repeat == 1, "repeated")
			t.Check(!t.Outlasted("drain", 3*ms), "narrow")
			t.Check(t.Plan.Zone != "UTC", "in a zone")
		})).Pool())
		testkit.Equal(t, summaries(r), []string{
			"TestSubject environment seen: in a zone", "TestSubject repeat seen: repeated",
			"TestSubject timing likely: narrow", "TestSubject timing likely: wide", "TestSubject timing remote: remote",
		})
		checkMargin(t, r.Findings[2], 3*ms)
		checkMargin(t, r.Findings[4], 200*ms)
	})

	simulate(t, "with its narrowest margin", func(t *testing.T) {
		r := mustSearch(t, options(time.Minute), sim.New(subject(func(t *sim.T) {
			isLate := false
			for i := range 5 {
				isLate = t.Outlasted(fmt.Sprint("early step ", i), 50*ms) || isLate
			}
			t.Sleep(50 * ms)
			t.Check(true, "released early")
			t.Check(!t.Overtaken("released.Store(true)", ms) && !isLate, "not released")
		})).Pool())
		testkit.Equal(t, summaries(r), []string{"TestSubject interleaving likely: not released"})
		f := r.Findings[0]
		testkit.Equal(t, heldStatement(f), "released.Store(true)")
		testkit.Equal(t, f.ToSave.Stalls[0].Until.Statement, "get past released.Store(true)")
		testkit.Equal(t, f.Needs, []diagnose.Need{{Kind: "hold", Where: f.Where, What: "a goroutine that is late"}})
		checkMargin(t, f, ms)
	})

	simulate(t, "an order before a repeat", func(t *testing.T) {
		drained := subject(func(t *sim.T) { t.Check(len(t.Before) == 0, "read nothing") })
		r := mustSearch(t, options(time.Minute), sim.New(drained, passing("TestLength")).Pool("TestSubject"))
		testkit.Equal(t, summaries(r), []string{"TestSubject order seen: read nothing"})
		testkit.Equal(t, r.Findings[0].Related, []string{"TestLength"})
	})

	simulate(t, "in one subtest of many", func(t *testing.T) {
		r := mustSearch(t, options(time.Minute), sim.New(subject(func(t *sim.T) {
			for i := range 41 {
				t.Run(fmt.Sprint("case", i), func(t *sim.T) {
					t.Check(!t.Outlasted("job()", 10*ms) || i != 20, "job 1 came first")
					t.Sleep(10 * ms)
				})
			}
		})).Pool())
		testkit.Equal(t, summaries(r), []string{"TestSubject/case20 timing likely: job 1 came first"})
		testkit.Equal(t, r.Findings[0].ToSave.Stalls[0].FirstHit, 1)
		checkMargin(t, r.Findings[0], 10*ms)
	})

	simulate(t, "though a test before it crashes", func(t *testing.T) {
		crashes := sim.Test{Name: "TestCrashes", Body: func(t *sim.T) {
			if t.Plan.Zone != "" {
				t.Crash("boom")
			}
		}}
		r := mustSearch(t, options(time.Minute), sim.New(crashes, corpus["zone"][0]).Pool())
		testkit.Equal(t, states(r), map[string]State{"TestCrashes": Found, "TestSubject": Found})
	})

	simulate(t, "though all runs must take turns", func(t *testing.T) {
		writes := sim.Test{Name: "TestWrites", Body: (*sim.T).WriteBesideSource}
		r := mustSearch(t, options(5*time.Second), sim.New(writes, corpus["zone"][0]).Pool())
		testkit.Equal(t, states(r), map[string]State{"TestWrites": Searched, "TestSubject": Found})
	})

	simulate(t, "against the test that leaks, not the last one", func(t *testing.T) {
		leaks := subject(func(t *sim.T) {
			if t.Plan.GOMAXPROCS == 1 {
				t.Leak()
			}
		})
		r := mustSearch(t, options(3*time.Second), sim.New(passing("TestA"), leaks, passing("TestB"), passing("TestLast")).Pool())
		testkit.Equal(t, summaries(r), []string{"TestSubject environment seen: leak"})
	})

	simulate(t, "a rare hang too", func(t *testing.T) {
		runs := 0
		r := mustSearch(t, options(20*time.Second), sim.New(subject(func(t *sim.T) {
			if t.Repeat == 1 {
				runs++
			}
			if t.Repeat == 1 && runs%100 == 0 {
				t.Deadlock()
			}
		})).Pool())
		testkit.Equal(t, states(r), map[string]State{"TestSubject": Found})
	})

	simulate(t, "and one fault only once", func(t *testing.T) {
		r := mustSearch(t, options(time.Minute), sim.New(sim.Test{Name: "TestA", Body: overtaken}, sim.Test{Name: "TestB", Body: overtaken}).Pool())
		testkit.Equal(t, len(r.Findings), 1)
		testkit.Equal(t, len(r.Findings[0].Also), 1)
		testkit.Equal(t, states(r), map[string]State{"TestA": Found, "TestB": Found})
	})
}

func TestARemoteFindingIsNotUrgent(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(*Options)
		isUrgent bool
	}{
		"by default":          {func(*Options) {}, false},
		"if it was asked for": {func(o *Options) { o.Match = MatchText(regexp.MustCompile("slow")) }, true},
		"under a wide margin": {func(o *Options) { o.RemoteFrom = time.Second }, true},
	} {
		simulate(t, name, func(t *testing.T) {
			o := options(5 * time.Second)
			c.change(&o)
			r := mustSearch(t, o, sim.New(subject(func(t *sim.T) { t.Check(!t.Outlasted("pay", 150*ms), "too slow") })).Pool())
			testkit.Equal(t, len(r.Findings), 1)
			testkit.Equal(t, r.HasUrgentFinding(), c.isUrgent)
		})
	}

	simulate(t, "nor do many short stalls make it so", func(t *testing.T) {
		r := mustSearch(t, options(8*time.Second), sim.New(subject(func(t *sim.T) {
			var took time.Duration
			for range 60 {
				took += t.At("step")
			}
			t.Check(took < 150*ms, "too slow")
		})).Pool())
		testkit.Equal(t, summaries(r), []string{"TestSubject timing remote: too slow"})
	})
}

func TestMatch(t *testing.T) {
	matching := func(pattern string) Options {
		o := options(time.Minute)
		o.Match = MatchText(regexp.MustCompile(pattern))
		return o
	}
	simulate(t, "waits for a test's own time-out", func(t *testing.T) {
		r := mustSearch(t, matching("no signal"), sim.New(subject(func(t *sim.T) {
			isLost := t.Overtaken("listen", 50*us)
			if isLost {
				t.Sleep(30 * time.Second)
			}
			t.Check(!isLost, "no signal in time")
		})).Pool())
		testkit.Equal(t, summaries(r), []string{"TestSubject interleaving likely: no signal in time"})
	})

	simulate(t, "names the other failures", func(t *testing.T) {
		o := matching("timeout")
		o.Budget = 2 * time.Second
		r := mustSearch(t, o, sim.New(corpus["broken"]...).Pool())
		testkit.Equal(t, summaries(r), nil)
		testkit.Equal(t, states(r), map[string]State{"TestSubject": Partial})
		testkit.Contains(t, strings.Join(r.Notes, "\n"), "--match does not ask for", "got A")
	})
}

func TestWhatWeChangeIsNeverAFinding(t *testing.T) {
	for name, c := range map[string]struct {
		body  func(*sim.T)
		state State
		note  string
	}{
		"another TMPDIR":     {func(t *sim.T) { t.Check(t.Plan.SharedTemp, "path too long") }, Searched, "another TMPDIR"},
		"another folder":     {func(t *sim.T) { t.Check(t.Plan.Home, "not where it was built") }, Searched, "took turns"},
		"other copies":       {corpus["port"][0].Body, Searched, "took turns"},
		"delay points":       {corpus["allocs"][0].Body, Partial, "even without a delay"},
		"no deadline":        {func(t *sim.T) { t.Check(!t.Plan.NoDeadline, "expired"); t.Sleep(3 * time.Second) }, Searched, ""},
		"a short time limit": {func(t *sim.T) { t.Sleep(8 * time.Second) }, Searched, ""},
		"a slow setting": {func(t *sim.T) {
			if t.Plan.GCPercent > 0 {
				t.Sleep(5 * time.Second)
			}
		}, Searched, ""},
		"-count": {func(t *sim.T) {
			if t.Plan.Repeats > 1 {
				t.Crash("cannot be repeated")
			}
		}, Searched, "refuses -count"},
		"a subtest alone": {func(t *sim.T) {
			isCreated := false
			t.Run("create", func(t *sim.T) { t.At("insert"); isCreated = true })
			t.Run("read", func(t *sim.T) { t.Check(isCreated, "not found") })
		}, Searched, "without the others"},
	} {
		simulate(t, name, func(t *testing.T) {
			o := options(time.Minute)
			o.Essential, o.Budget, o.Overtime = Strategies(), 0, 2*time.Minute
			r := mustSearch(t, o, sim.New(subject(c.body)).Pool())
			testkit.Equal(t, summaries(r), nil)
			testkit.Equal(t, states(r), map[string]State{"TestSubject": c.state})
			testkit.Contains(t, strings.Join(r.Notes, "\n"), c.note)
		})
	}

	simulate(t, "a slow start is no quirk", func(t *testing.T) {
		p := sim.New(subject(correct))
		p.SetUp = time.Second
		testkit.Equal(t, mustSearch(t, options(10*time.Second), p.Pool()).Tests[0].State, Searched)
		testkit.Equal(t, slices.ContainsFunc(p.Plans(), func(plan trial.Plan) bool { return plan.SharedTemp }), false)
	})

	for _, budget := range []time.Duration{2 * time.Second, 5 * time.Second, time.Minute} {
		simulate(t, "nor does it clear a flake at the same assertion", func(t *testing.T) {
			r := mustSearch(t, options(budget), sim.New(subject(func(t *sim.T) {
				t.Check(!t.Outlasted("store", 60*ms) && t.Copies == 0, "lost")
			})).Pool())
			testkit.Equal(t, r.Tests[0].State == Found || r.Tests[0].State == Partial && budget < time.Minute, true)
		})
	}

	simulate(t, "but a flake behind it is", func(t *testing.T) {
		r := mustSearch(t, options(time.Minute), sim.New(subject(func(t *sim.T) {
			t.Check(t.Copies == 0, "address already in use")
			overtaken(t)
			t.Sleep(5 * ms)
		})).Pool())
		testkit.Equal(t, summaries(r), []string{"TestSubject interleaving likely: no result"})
	})
}

func TestOfTwoFindingsForOneFailureTheExplainedOneStays(t *testing.T) {
	unknown := diagnose.Finding{Cause: diagnose.Unknown, Risk: diagnose.Seen, FoundAfter: 1}
	explained := diagnose.Finding{Cause: diagnose.Interleaving, Risk: diagnose.Likely, FoundAfter: 2}
	for _, twins := range [][]*diagnose.Finding{{new(unknown), new(explained)}, {new(explained), new(unknown)}} {
		ranked := rank(twins)
		testkit.Equal(t, len(ranked), 1)
		testkit.Equal(t, ranked[0].Cause, diagnose.Interleaving)
		testkit.Equal(t, ranked[0].FoundAfter, 1)
	}
}
