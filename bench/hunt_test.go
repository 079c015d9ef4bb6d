package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/runner"
	"github.com/flakelab/flakelab/internal/hunt/search"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/testkit"
	"github.com/flakelab/flakelab/loadgen"
)

const (
	corpus = "testdata/corpus"
	seeds  = 3
	// A peer that has not failed in commonCap is already more than a second
	// behind, which is all that is asked of the cases that are not rare.
	rareCap, commonCap = 60 * time.Second, 5 * time.Second
)

type plantedCase struct {
	name, cause string
	rare        bool
}

func plantedCases(b *testing.B) (cases []plantedCase) {
	files, _ := filepath.Glob(corpus + "/*/*_test.go")
	for _, file := range files {
		want := regexp.MustCompile(`// want: (\S+)( rare)?`).FindStringSubmatch(testkit.Read(b, file))
		cases = append(cases, plantedCase{filepath.Base(filepath.Dir(file)), want[1], want[2] != ""})
	}
	return cases
}

func huntCase(b *testing.B, c plantedCase, seed int, budget string) (r search.Result) {
	t := timed(b, corpus, "flakelab", "hunt", "./"+c.name, "--run", "^TestSubject$", "--json", "--out", b.TempDir(), "--seed", strconv.Itoa(seed), "--budget", budget)
	testkit.Must(b, json.Unmarshal(t.stdout, &r))
	return r
}

// BenchmarkHuntControls fails if a correct test is accused.
func BenchmarkHuntControls(b *testing.B) {
	for _, c := range plantedCases(b) {
		if c.cause == "nothing" {
			r := huntCase(b, c, 1, "20s")
			fmt.Printf("%-10s %d findings\n", c.name, len(r.Findings))
			for _, f := range r.Findings {
				b.Errorf("%s is accused: %s, %s", c.name, f.Cause, f.Condition)
			}
		}
	}
}

// BenchmarkHuntPoints compares a hot loop with delay points, one of them armed, and without.
func BenchmarkHuntPoints(b *testing.B) {
	w, err := runner.Open(b.Context(), runner.Options{Dir: "../cmd/flakelab/testdata/cases/correct", Packages: []string{"./hotloop"}})
	testkit.Must(b, err)
	defer w.Close()
	fastest := func(plan trial.Plan) time.Duration {
		least := time.Hour
		for range 20 {
			outcome, err := w.Packages[0].Run(b.Context(), plan)
			testkit.Must(b, err)
			least = min(least, outcome.Wall)
		}
		return least
	}
	armed := trial.Alone("TestHot").With(func(p *trial.Plan) {
		p.Instrumented, p.Holds = true, []inject.Hold{inject.Stall(0, 1, 1, trial.ShortestStall)}
	})
	b.ReportMetric(float64(fastest(armed))/float64(fastest(trial.Alone("TestHot"))), "x-without-points")
}

// BenchmarkHuntSpeed compares the mean time to the first failure. It fails if a
// cause is misnamed, or if a recipe for a delay or an order is unreliable.
func BenchmarkHuntSpeed(b *testing.B) {
	b.Setenv("TMPDIR", b.TempDir()) // stress keeps a file for each failure
	var logRatios, rare, furthestBehind float64
	fmt.Printf("%-10s %-12s %6s %6s %8s %8s %7s %7s  %s\n", "case", "cause", "build", "hunt", "stress", "-count", "whole", "replay", "stress failed, of about")
	for _, c := range plantedCases(b) {
		if c.cause == "nothing" {
			continue
		}
		var build, first, whole float64
		var replayed trial.Count
		for seed := range seeds {
			r := huntCase(b, c, seed, "60s")
			if len(r.Findings) != 1 || string(r.Findings[0].Cause) != c.cause {
				text, _ := json.Marshal(r.Findings)
				b.Errorf("%s, seed %d: want one finding of %s, got %s", c.name, seed, c.cause, text)
				continue
			}
			f := r.Findings[0]
			build, first, whole = build+r.BuildSeconds/seeds, first+f.FoundAfter/seeds, whole+r.Seconds/seeds
			var again trial.Count
			testkit.Must(b, json.Unmarshal(timed(b, corpus, "flakelab", "replay", "--json", f.Recipe).stdout, &again))
			replayed.Failures, replayed.Runs = replayed.Failures+again.Failures, replayed.Runs+again.Runs
			if slices.Contains([]diagnose.Cause{diagnose.Interleaving, diagnose.Timing, diagnose.Order}, f.Cause) && again.Failures < 9 {
				b.Errorf("%s, seed %d: the recipe failed only %v times", c.name, seed, again)
			}
		}
		stress, count, failed := peers(b, c)
		fmt.Printf("%-10s %-12s %6.2f %6.2f %8s %8s %7.1f %7v  %v\n", c.name, c.cause, build, first, stress, count, whole, replayed, failed)
		furthestBehind = max(furthestBehind, first-min(stress.mean(), count.mean()))
		if c.rare {
			logRatios, rare = logRatios+math.Log(stress.mean()/first), rare+1
		}
	}
	b.ReportMetric(math.Exp(logRatios/rare), "x-stress-on-rare")
	b.ReportMetric(furthestBehind, "s-behind-at-worst")
}

// waited is the time that a peer ran, and the failures that it found in it.
type waited struct {
	seconds  float64
	failures int
}

// mean counts a peer that found nothing as if it had at its cap, in its favour.
func (w waited) mean() float64 { return w.seconds / float64(max(1, w.failures)) }

func (w waited) String() string {
	if w.failures == 0 {
		return fmt.Sprintf(">%.0f", w.seconds)
	}
	return fmt.Sprintf("%.2f", w.mean())
}

// peers gives stress and go test -count the whole package, on every CPU, and
// starts each again after a failure until it has found a few or used its time.
func peers(b *testing.B, c plantedCase) (stress, count waited, stressFailed trial.Count) {
	binary := filepath.Join(b.TempDir(), "pkg.test")
	timed(b, corpus, "go", "test", "-c", "-o", binary, "./"+c.name)
	limit := commonCap
	if c.rare {
		limit = rareCap
	}
	race := func(copies int, args ...string) (w waited) {
		ctx, cancel := context.WithTimeout(b.Context(), limit)
		defer cancel()
		start := time.Now()
		for w.failures < seeds && ctx.Err() == nil {
			if untilOneEnds(ctx, b, copies, args); ctx.Err() == nil {
				w.failures++
			}
		}
		w.seconds = time.Since(start).Seconds()
		return w
	}
	// Both get a short time-out, or a deadlock would cost them ten minutes.
	stress = race(1, "stress", "-failfast", binary, "-test.timeout=3s")
	count = race(loadgen.UsableCPUs(), "sh", "-c", `while "$0" -test.count=$1 -test.failfast -test.timeout=3s; do :; done`, binary, repeatsInASecond(b, binary))
	return stress, count, trial.Count{Failures: stress.failures, Runs: int(stress.seconds * runsPerSecond(b, binary))}
}

func repeatsInASecond(b *testing.B, binary string) string {
	const probe = 20
	start := time.Now()
	_ = exec.CommandContext(b.Context(), binary, "-test.count", strconv.Itoa(probe), "-test.timeout=3s").Run()
	return strconv.Itoa(max(probe, int(probe/time.Since(start).Seconds())))
}

// runsPerSecond is the pace of stress, which does not say how many runs it made
// before a failure.
func runsPerSecond(b *testing.B, binary string) float64 {
	const runs = 100
	return runs / timed(b, ".", "stress", "-count", strconv.Itoa(runs), binary, "-test.timeout=3s").seconds
}

func untilOneEnds(ctx context.Context, b *testing.B, copies int, args []string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var running sync.WaitGroup
	for range copies {
		running.Go(func() {
			if _, err := proc.Run(ctx, proc.Command{Args: args}); err != nil && ctx.Err() == nil {
				b.Error(err)
			}
			cancel()
		})
	}
	running.Wait()
}
