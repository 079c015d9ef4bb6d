package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flakelab/flakelab/experiments"
	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/testkit"
	"github.com/flakelab/flakelab/loadgen"
)

func pass(*spec.T) {}

func scripted(name string, flaky func(*spec.T), claims ...spec.Claim) spec.Experiment {
	return spec.Experiment{
		Description: spec.Description{Name: name, Expect: claims, Attempts: 3},
		Trials:      100,
		Bodies:      map[spec.Variant]func(*spec.T){spec.Flaky: flaky, spec.Tempting: pass, spec.Fixed: pass},
	}
}

func TestMain(m *testing.M) {
	experiments.Catalogue = []spec.Experiment{
		scripted("quarter", func(t *spec.T) {
			if t.Seed%4 == 0 {
				t.Errorf("every fourth")
			} else {
				t.Logf("fine")
			}
		}, spec.Claim{Variant: spec.Flaky, That: spec.SameEverywhere}),
		scripted("condition", func(t *spec.T) {
			t.Errorf("%d procs, busy: %v", runtime.GOMAXPROCS(0), runtime.NumGoroutine() > 20)
		}),
		scripted("second", func(t *spec.T) {
			failuresLeft := t.Seed % 4
			t.Retry(3, func(t *spec.T) {
				if failuresLeft > 0 {
					failuresLeft--
					t.Errorf("not yet")
				}
			})
		}),
		scripted("crash", func(*spec.T) { panic("boom") }),
		scripted("exit", func(*spec.T) { os.Exit(0) }),
		scripted("broken", func(t *spec.T) { t.Broken(errors.New("disk full")) }),
		scripted("hang", func(*spec.T) { time.Sleep(time.Hour) }),
	}
	observer := scripted("observer", func(t *spec.T) {
		t.HeldUp(time.Duration(t.Seed%4) * time.Millisecond)
		t.Observe(t.Seed%4 == 0, t.Dir)
	}, spec.Claim{Variant: spec.Flaky, That: spec.EndsIn, Result: "…/observer"}, spec.Claim{Variant: spec.Flaky, That: spec.EndsIn, Result: "another"})
	observer.Thresholds, observer.Columns = []float64{0.5, 2, 100}, []string{"is a fourth", "folder"}
	experiments.Catalogue = append(experiments.Catalogue, observer)
	proc.ServeRole()
	os.Exit(m.Run())
}

var idleOnly = Options{Loads: []loadgen.Load{{Kind: loadgen.Idle}}, GOMAXPROCS: []int{1}}

func plan(t *testing.T, name string, o Options) *Plan {
	t.Helper()
	selected, err := experiments.Select([]string{name})
	testkit.Must(t, err)
	p, err := PlanExperiments(selected, o)
	testkit.Must(t, err)
	return p
}

func measure(t *testing.T, p *Plan) (*Record, *Summary) {
	t.Helper()
	var text bytes.Buffer
	testkit.Must(t, p.Run(t.Context(), &text, func(int, int, *Record) {}))
	record, err := ReadRecord(&text)
	testkit.Must(t, err)
	return record, Summarise(record)
}

func TestEveryConditionGetsTheSameSeeds(t *testing.T) {
	o := Options{Quick: true, Trials: 104, GOMAXPROCS: []int{1}, Loads: []loadgen.Load{{Kind: loadgen.Idle}, {Kind: loadgen.Processes, Level: 1}}}
	record, s := measure(t, plan(t, "quarter", o))
	e := s.Experiments[0]
	for _, r := range e.Of(spec.Flaky) {
		testkit.Equal(t, []int{r.Blocks, r.Trials, r.Failures, len(r.Samples)}, []int{quickBlocks, 104, 26, maxSamples})
	}
	testkit.Equal(t, e.Findings[0].Verdict, Confirmed)
	testkit.Equal(t, e.Lines, []Line{{spec.Flaky, "fine", 156, 0}})
	testkit.Equal(t, s.Complete, true)

	orders := map[string]bool{}
	for round, blocks := range slices.Collect(slices.Chunk(record.Blocks, len(record.Cells))) {
		cells := map[Cell]bool{}
		order := ""
		for _, b := range blocks {
			testkit.Equal(t, b.Round, round)
			cells[b.Cell] = true
			order += fmt.Sprint(b.Variant, b.Load)
		}
		testkit.Equal(t, len(cells), len(record.Cells))
		orders[order] = true
	}
	if len(orders) < 2 {
		t.Errorf("only %d different orders in %d rounds", len(orders), quickBlocks)
	}
}

func TestTheWorkerRunsUnderItsCondition(t *testing.T) {
	_, s := measure(t, plan(t, "condition", Options{Trials: 1, GOMAXPROCS: []int{3}, Loads: []loadgen.Load{{Kind: loadgen.Idle}, {Kind: loadgen.Goroutines, Level: 21}}}))
	testkit.Equal(t, slices.Concat(s.Cells[0].Samples, s.Cells[1].Samples), []string{"3 procs, busy: false", "3 procs, busy: true"})
}

func TestRetryFunnel(t *testing.T) {
	o := idleOnly
	o.Quick, o.Trials = true, 64
	_, s := measure(t, plan(t, "second", o))
	testkit.Equal(t, s.Cells[0].Funnel, &Funnel{Observed: []int{16, 16, 16, 16}, Independent: []float64{16, 12, 9, 27}, FirstFailed: 48, Hidden: 32})
}

func TestHoldUpsAndObservationsAreCounted(t *testing.T) {
	o := idleOnly
	o.Quick = true
	o.Trials = 40
	_, s := measure(t, plan(t, "observer", o))
	r := s.Cells[0]
	testkit.Equal(t, []int{r.HeldUp[0].Failures, r.HeldUp[1].Failures, r.HeldUp[2].Failures}, []int{30, 10, 0})
	testkit.Equal(t, r.Rows, []Row{{[]string{"false", "…/observer"}, 30}, {[]string{"true", "…/observer"}, 10}})
	findings := s.Experiments[0].Findings
	testkit.Equal(t, []Verdict{findings[0].Verdict, findings[1].Verdict}, []Verdict{Confirmed, Contradicted})
}

func TestAHarnessErrorIsNoFailure(t *testing.T) {
	for name, cause := range map[string]string{"crash": "boom", "exit": "no tally", "broken": "disk full", "hang": "hung"} {
		t.Run(name, func(t *testing.T) {
			p := plan(t, name, idleOnly)
			p.header.Cells = p.header.Cells[:1]
			if name == "hang" {
				defer func(usual time.Duration) { workerPatience = usual }(workerPatience)
				workerPatience = 50 * time.Millisecond
			}
			_, s := measure(t, p)
			r := s.Cells[0]
			testkit.Equal(t, []int{r.Trials, r.Failures, len(r.Faults)}, []int{0, 0, maxFaults})
			testkit.Contains(t, r.Faults[0], cause)
			testkit.Equal(t, s.Complete, false)
		})
	}
}

func TestAnInterruptedRunKeepsItsBlocks(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var text bytes.Buffer
	err := plan(t, "quarter", idleOnly).Run(ctx, &text, func(done, _ int, soFar *Record) {
		testkit.Equal(t, len(soFar.Blocks), done)
		if done == 4 {
			interrupt()
		}
	})
	testkit.Equal(t, errors.Is(err, context.Canceled), true)
	record, err := ReadRecord(&text)
	testkit.Must(t, err)
	testkit.Equal(t, len(record.Blocks), 4)
	testkit.Equal(t, Summarise(record).Complete, false)
}

func TestSweepsCoverTheirRanges(t *testing.T) {
	p := &Plan{header: Header{About: About{Machine: loadgen.Machine{UsableCPUs: 2}}}}
	p.addExperiment(spec.Experiment{Trials: 100, Coverage: spec.Swept}, Options{})
	var swept []string
	for _, c := range p.header.Cells {
		if c.Sweep {
			swept = append(swept, fmt.Sprint(c.Load, "/", c.GOMAXPROCS))
		}
	}
	testkit.Equal(t, len(p.header.Cells)-len(swept), 18)
	testkit.Equal(t, strings.Join(swept, " "), "processes=2/2 processes=4/2 processes=8/2 idle/3 processes/3 idle/4 processes/4")
}

func TestScrubber(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the paths below are Unix ones")
	}
	dir := t.TempDir()
	t.Chdir(dir)
	host, _ := os.Hostname()
	got := newScrubber()(fmt.Sprintf("%s/a.py:3 --in=\x1b[31m/usr/lib/b.so GET /api/items 1/2 on %s_1", dir, host))
	testkit.Equal(t, got, "./a.py:3 --in=…/b.so GET /api/items 1/2 on HOST_1")
	for text, want := range map[string]string{
		"cc -I/usr/include/x -isystem/usr/y -Wl,-rpath,/usr/z": "cc -I…/x -isystem…/y -Wl,-rpath,…/z",
		"CFLAGS=-I" + dir + "/sub":                             "CFLAGS=-I…/sub",
		`"first\n/usr/lib/b.so" file:///usr/c`:                 `"first\n…/b.so" file://…/c`,
		`-I//usr/a \/usr\/lib\/b /api,/usr/lib//c;x=/usr/d`:    `-I…/a …/b /api,…/c;x=…/d`,
		"https://example.com/usr/lib":                          "https://example.com/usr/lib",
		"my-tool/usr/a ../usr/b -I/nowhere/c":                  "my-tool/usr/a ../usr/b -I/nowhere/c",
	} {
		testkit.Equal(t, newScrubber()(text), want)
	}
}
