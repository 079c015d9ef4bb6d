package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flakelab/flakelab/internal/hunt/search"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/testkit"
	"github.com/flakelab/flakelab/loadgen"
)

// BenchmarkHuntRanking sets the order of an audit's findings beside how often each flake
// fails by itself: in fresh processes, in shuffled order, beside busy processes.
func BenchmarkHuntRanking(b *testing.B) {
	var flaky []string
	for _, c := range plantedCases(b) {
		if c.cause != "nothing" {
			flaky = append(flaky, "./"+c.name)
		}
	}
	var audit search.Result
	args := slices.Concat([]string{"flakelab", "hunt", "--json", "--out", b.TempDir(), "--seed", "1", "--budget", "3m"}, flaky)
	testkit.Must(b, json.Unmarshal(timed(b, corpus, args...).stdout, &audit))

	var names []string
	var rates []float64
	for _, f := range audit.AllFindings() {
		if name := path.Base(f.Package); !slices.Contains(names, name) {
			count := naturalFailures(b, name)
			names, rates = append(names, name), append(rates, count.Rate())
			fmt.Printf("%2d %-10s %-12s %-6s %8v %v\n", len(names), name, f.Cause, f.Risk, f.Margin, count)
		}
	}
	// A pair counts if its rates differ. It agrees if the higher comes first.
	var agreements []float64
	for i, rate := range rates {
		for _, later := range rates[i+1:] {
			if rate > later {
				agreements = append(agreements, 1)
			} else if rate < later {
				agreements = append(agreements, 0)
			}
		}
	}
	b.ReportMetric(float64(len(names)), fmt.Sprintf("found-of-%d", len(flaky)))
	b.ReportMetric(float64(len(agreements)), "pairs")
	b.ReportMetric(stat.Mean(agreements, nil), "of-pairs-in-order")
}

func naturalFailures(b *testing.B, name string) (count trial.Count) {
	const timeForEach = 10 * time.Second
	binary := filepath.Join(b.TempDir(), "pkg.test")
	timed(b, corpus, "go", "test", "-c", "-o", binary, "./"+name)
	load, err := loadgen.Start(b.Context(), loadgen.Load{Kind: loadgen.Processes}, loadgen.ThisMachine())
	testkit.Must(b, err)
	defer load.Stop()
	ctx, cancel := context.WithTimeout(b.Context(), timeForEach)
	defer cancel()
	for {
		exit, err := load.Run(ctx, proc.Command{Args: []string{binary, "-test.shuffle=on", "-test.timeout=3s"}})
		if ctx.Err() != nil {
			return count
		}
		testkit.Must(b, err)
		count.Add(!exit.OK())
	}
}
