package search

import (
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/sim"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/testkit"
)

func overtaken(t *sim.T) { t.Check(!t.Overtaken("store the result", 50*us), "no result") }

func slowly(body func(*sim.T)) func(*sim.T) {
	return func(t *sim.T) {
		t.Sleep(time.Second)
		body(t)
	}
}

func correct(t *sim.T) {
	t.At("lock")
	t.Check(true, "wrong sum")
}

// corpus has a script for each planted case that the benchmarks hunt for real.
var corpus = map[string][]sim.Test{
	"allocs":   {subject(func(t *sim.T) { t.Check(!t.Plan.Instrumented, "1 allocation") })},
	"broken":   {subject(func(t *sim.T) { t.Check(false, "got A") })},
	"bubble":   {subject(correct)},
	"chunks":   {subject(func(t *sim.T) { t.Check(t.Plan.GOMAXPROCS != 3, "an item is lost") })},
	"datarace": {subject((*sim.T).Race)},
	"ingest":   {subject(slowly(overtaken))},
	"lease":    {subject(slowly(func(t *sim.T) { t.Check(!t.Outlasted("renew", 40*ms), "two leaders") }))},
	"rollout":  {subject(slowly(overtaken))},
	"keys":     {subject(func(t *sim.T) { t.Check(t.Picks(inject.Map, "range", 8) != 1, "keys are b,a") })},
	"lockorder": {subject(func(t *sim.T) {
		if t.Overtaken("to.Lock()", 50*us) {
			t.Deadlock()
		}
	})},
	"overdraft": {subject(overtaken)},
	"pipeline":  {subject(func(t *sim.T) { t.Check(!t.Outlasted("send", 10*time.Second), "timed out") })},
	"polluter":  {subject(func(t *sim.T) { t.Check(!t.Ran("TestEuro"), "currency is EUR") }), passing("TestFirst"), passing("TestEuro")},
	"port": {subject(func(t *sim.T) {
		t.Check(t.Copies == 0, "address already in use")
		t.Sleep(2 * ms)
	})},
	"register": {subject(func(t *sim.T) {
		if t.Repeat > 1 {
			t.Crash("reuse of exported name")
		}
	})},
	"second": {subject(func(t *sim.T) {
		t.Check(t.Now("stamp").Unix() == t.Now("compare").Unix(), "another second")
	})},
	"setup":    {passing("TestFirst"), passing("TestCreate"), subject(func(t *sim.T) { t.Check(t.Ran("TestCreate"), "no user") })},
	"shutdown": {subject(overtaken)},
	"signal":   {subject(overtaken)},
	"subscribe": {subject(func(t *sim.T) {
		t.Check(!t.Outlasted("subscribe", 20*ms), "nothing was delivered")
		t.Sleep(20 * ms)
	})},
	"tempdir": {subject(func(t *sim.T) { t.Check(t.Copies == 0 || !t.Plan.SharedTemp, "file exists") })},
	"together": {
		subject(func(t *sim.T) { t.Check(!t.Ran("TestRead") || !t.Ran("TestWrite"), "the pool is full") }),
		passing("TestRead"), passing("TestOther"), passing("TestWrite"),
	},
	"token": {subject(func(t *sim.T) { t.Check(!t.Chance(1.0/256), "too short") })},
	"ttl":   {subject(func(t *sim.T) { t.Check(t.ReadsClock("time.Now()") < 30*ms, "expired early") })},
	"wakeup": {subject(func(t *sim.T) {
		isLost := t.Overtaken("select", 50*us)
		if isLost {
			t.Sleep(2 * time.Second)
		}
		t.Check(!isLost, "the gate never opened")
	})},
	"zone": {subject(func(t *sim.T) { t.Check(t.Plan.Zone != "Pacific/Kiritimati", "the day is 2") })},
}

func TestThePlantedCorpus(t *testing.T) {
	files, _ := filepath.Glob("../../../bench/testdata/corpus/*/*_test.go")
	testkit.Equal(t, len(files), len(corpus))
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file))
		want := regexp.MustCompile(`// want: (\S+)`).FindStringSubmatch(testkit.Read(t, file))[1]
		simulate(t, name, func(t *testing.T) {
			r := mustSearch(t, options(10*time.Second), sim.New(corpus[name]...).Pool("TestSubject"))
			if want == "nothing" {
				testkit.Equal(t, summaries(r), nil)
				return
			}
			if len(r.Findings) != 1 {
				t.Fatalf("want one finding, got %q and the notes %q", summaries(r), r.Notes)
			}
			f := r.Findings[0]
			testkit.Equal(t, string(f.Cause), want)
			testkit.Equal(t, states(r), map[string]State{"TestSubject": Found})
			if f.With.Rate() < 0.9 || f.Failed.Kind == trial.Hang && f.ToSave.HangAfter == 0 {
				t.Errorf("the recipe fails %v times: %+v", f.With, f.ToSave)
			}
		})
	}
}
