package search

import (
	"fmt"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// once runs a plan for the sake of all tests.
func (v *survey) once(plan trial.Plan, then func(trial.Outcome)) {
	plan.Limit = pool.NoLimit
	l := v.s.timing.addLane(v.tests, plan)
	l.isExact, l.then = true, then
}

// checkStartUp runs the binary with no test, which shows what every run costs. If
// that fails, it goes step by step to what go test would do.
func (v *survey) checkStartUp() {
	v.once(trial.Plan{}, func(o trial.Outcome) {
		if o.OK() {
			v.start()
		} else {
			v.retryWithSharedTemp()
		}
	})
}

func (v *survey) retryWithSharedTemp() {
	v.once(trial.Plan{SharedTemp: true}, func(o trial.Outcome) {
		if !o.OK() {
			v.retryWithOneTest()
			return
		}
		v.s.AddQuirk(pool.AllTests, pool.NeedsSharedTemp)
		v.s.note(v.s.ImportPath + " does not start with another TMPDIR, so its runs used yours, and took turns.")
		v.start()
	})
}

func (v *survey) retryWithOneTest() {
	v.once(trial.Plan{SharedTemp: true, Tests: v.s.Selected[:1]}, func(o trial.Outcome) {
		if len(o.Failures) == 0 || len(o.Results) > 0 {
			v.start()
		} else {
			v.s.err = fmt.Errorf("%s fails before any test starts:\n%s", v.s.ImportPath, o.Failures[0].Excerpt)
		}
	})
}

func (v *survey) start() {
	v.hasStarted, v.lastTimed = true, time.Now()
	for _, t := range v.tests {
		if t.stage != resting {
			v.time(t)
		}
	}
	v.traceStartUp()
	v.timeOtherShards()
}

// timeOtherShards learns which of their tests are slow. Every order has the whole package,
// so those would cost each shard as much as they cost one machine.
func (v *survey) timeOtherShards() {
	limit := batchTime + 3*v.s.CostOf(trial.Plan{}).Wall
	for _, name := range v.s.Elsewhere {
		v.slowElsewhere[name] = true
		v.untimedElsewhere++
		l := v.s.timing.addLane(nil, trial.Alone(name).With(func(p *trial.Plan) { p.Limit = limit }))
		l.isExact, l.then = true, func(o trial.Outcome) {
			v.untimedElsewhere--
			v.fatal[name] = !o.TimedOut && slices.ContainsFunc(o.Failures, trial.Failure.EndsProcess)
			if !o.TimedOut {
				delete(v.slowElsewhere, name)
			}
		}
	}
}

// wakeRestingTests prepares them for later turns.
func (v *survey) wakeRestingTests() {
	for _, t := range v.tests {
		if t.stage == resting && !t.isFound {
			v.time(t)
		}
	}
}

// time runs a test alone. One that does not end soon may have hung, so it is run
// again in a way that lets Go see a deadlock, and then given all the time there is.
func (v *survey) time(t *test) {
	const soon = 2 * time.Second
	alone := trial.Alone(t.name)
	startUp := v.s.CostOf(trial.Plan{}).Wall
	l := v.s.timing.addLane([]*test{t}, alone.With(func(p *trial.Plan) {
		if !v.s.CostOf(alone).IsKnown {
			p.Limit = soon + 3*startUp
		}
	}))
	t.stage, t.quirks = untimed, v.s.Quirks(t.name)
	l.isUrgent = !t.hasPassed
	var cutShort *trial.Outcome
	l.then = func(o trial.Outcome) {
		l.isUrgent = false
		hasHung := slices.ContainsFunc(o.Failures, func(f trial.Failure) bool { return f.Kind == trial.Hang })
		switch {
		case o.TimedOut && cutShort == nil:
			cutShort = &o
			if t.stage == untimed {
				t.why = "it was still running when the search ended"
			}
			l.first = []trial.Plan{{Tests: alone.Tests, NoDeadline: true, Limit: pool.NoLimit}}
			return
		case o.Plan.NoDeadline && !o.OK() && !hasHung:
			l.first = []trial.Plan{{Tests: alone.Tests, Limit: pool.NoLimit}} // it may rely on having a deadline
			return
		case cutShort != nil && o.OK() && o.Wall < cutShort.Wall/4:
			v.s.cases.observe(*cutShort) // so it was not merely slow
		}
		v.s.cases.observe(o)
		if t.stage == untimed {
			v.timed(t, o)
		}
	}
	t.timing, t.timingSince, t.hasRunAhead = l, time.Time{}, false
}

// runAhead skips the idle time of the tests that are slow to end, so that their search
// can begin meanwhile. If such a run does not pass, the real one is waited for.
func (v *survey) runAhead() {
	const slow, patience = 100 * time.Millisecond, time.Second
	for _, t := range v.tests {
		if t.stage != untimed || t.timing == nil || t.timing.inFirst == 0 || t.hasRunAhead {
			continue
		}
		if t.timingSince.IsZero() {
			t.timingSince = time.Now()
		}
		if time.Since(t.timingSince) < slow || !v.s.builds.isReady(instrumentedBuild) || !v.s.IsControlled() {
			continue
		}
		t.hasRunAhead = true
		l := v.s.timing.addLane([]*test{t}, trial.Alone(t.name).Skipping().With(func(p *trial.Plan) { p.Limit = patience }))
		l.then = func(o trial.Outcome) {
			if t.stage == untimed && o.OK() && o.StatusOf(t.name) == trial.Passed {
				v.timed(t, o)
			}
		}
	}
}

func (v *survey) timed(t *test, o trial.Outcome) {
	v.lastTimed, t.why = time.Now(), ""
	switch status := o.StatusOf(t.name); {
	case status == trial.Skipped:
		t.stage, t.why = skipped, "it skips itself"
	case status == trial.RanNoSubtest:
		t.stage, t.why = skipped, "it ran no subtest: each skips itself, or none matches the pattern"
	case status == trial.Unfinished && o.OK():
		t.stage, t.why = skipped, "TestMain does not run it"
	default:
		t.stage, v.untraced = open, append(v.untraced, t)
	}
}
