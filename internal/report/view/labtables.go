package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/loadgen"
	"github.com/flakelab/flakelab/stats"
)

var rateHeader = []string{"procs", "failed", "rate", "95% interval", "design\neffect", "worth"}

func rateCells(r *lab.Result) []any {
	cells := []any{r.GOMAXPROCS, fmt.Sprintf("%d/%d", r.Failures, r.Trials), stats.Percent(r.Rate), r.Interval, "–", "–"}
	switch {
	case r.Trials == 0:
		cells[2], cells[3] = "–", "–"
	case r.AssumesIndependence:
		cells[3] = r.Interval.String() + "*"
	default:
		cells[4], cells[5] = fmt.Sprintf("%.1f", r.DesignEffect), fmt.Sprintf("%.0f", r.EffectiveTrials())
	}
	return cells
}

const legend = "procs is GOMAXPROCS. Trials in one block resemble each other: the design effect says how many " +
	"count as one independent trial, and worth is the trials divided by it. An interval marked * assumes " +
	"independent trials, because its blocks show no variation to judge by; failures that come in rare bursts could exceed it. " +
	"h is Cohen's effect size (0.2 is small, 0.8 large), and p-values are corrected for the number of comparisons."

func rateTable(results []*lab.Result, sweep bool) *render.Table {
	t := &render.Table{Header: append([]string{"variant", "load"}, rateHeader...), Numeric: 2}
	for _, r := range results {
		if r.Sweep == sweep {
			t.Add(append([]any{r.Variant, r.Load}, rateCells(r)...)...)
		}
	}
	return t
}

func comparisonTable(e lab.Experiment) *render.Table {
	t := &render.Table{
		Header:  []string{"load", "against\nidle", "procs", "points", "95% interval", "h", "corrected"},
		Numeric: 2,
	}
	for _, r := range e.Of(e.Variants()[0]) {
		if c := r.VersusIdle; c != nil {
			t.Add(r.Load, direction(c), r.GOMAXPROCS, fmt.Sprintf("%+.1f", 100*c.Difference),
				fmt.Sprintf("%+.1f to %+.1f", 100*c.Low, 100*c.High), fmt.Sprintf("%.2f", c.CohensH), stats.PValue(c.P))
		}
	}
	return t
}

func direction(c *stats.Comparison) string {
	switch {
	case c.P >= stats.Alpha:
		return "unclear"
	case c.Difference > 0:
		return "higher"
	default:
		return "lower"
	}
}

func durationTable(e lab.Experiment) *render.Table {
	t := &render.Table{Header: []string{"load", "procs", "median", "p99", "maximum"}, Numeric: 1}
	for _, r := range e.Of(spec.Flaky) {
		if d := r.Durations; d != nil {
			t.Add(r.Load, r.GOMAXPROCS, milliseconds(d.Median), milliseconds(d.P99), milliseconds(d.Max))
		}
	}
	return t
}

func milliseconds(ms float64) string { return fmt.Sprintf("%.1f ms", ms) }

func timeTable(e lab.Experiment) *render.Table {
	t := &render.Table{Header: []string{"load", "procs"}, Numeric: 1}
	if !e.Subject.Timed {
		return t
	}
	for _, variant := range e.Variants() {
		t.Header = append(t.Header, string(variant))
	}
	for _, first := range e.Of(e.Variants()[0]) {
		row := []any{first.Load, first.GOMAXPROCS}
		for _, variant := range e.Variants() {
			row = append(row, "–")
			for _, r := range e.Of(variant) {
				if r.Condition == first.Condition {
					row[len(row)-1] = fmt.Sprintf("%.2f ms", 1000*r.Seconds/float64(r.Trials))
				}
			}
		}
		t.Add(row...)
	}
	return t
}

func lineTable(e lab.Experiment) *render.Table {
	t := &render.Table{Header: []string{"variant", "line", "in passing\ntrials", "in failing\ntrials"}, Numeric: 2}
	for _, l := range e.Lines {
		t.Add(l.Variant, l.Text, l.Passing, l.Failing)
	}
	return t
}

// tellingLines returns the flaky variant's lines that only passing trials have.
func tellingLines(e lab.Experiment) (items []render.Item) {
	failed := slices.ContainsFunc(e.Of(spec.Flaky), func(r *lab.Result) bool { return r.Failures > 0 })
	for _, l := range e.Lines {
		if failed && l.Variant == spec.Flaky && l.Failing == 0 {
			items = append(items, render.Item{Text: fmt.Sprintf("Only passing trials of flaky logged %q.", l.Text)})
		}
	}
	return items
}

func funnelTable(e lab.Experiment) *render.Table {
	t := &render.Table{Numeric: 2}
	for _, r := range e.Results {
		f := r.Funnel
		if f == nil || f.FirstFailed == 0 {
			continue
		}
		t.Header = []string{"load / procs", "runs"}
		observed, predicted := []any{rowName(r), "observed"}, []any{"", "if independent"}
		for i := range f.Observed {
			t.Header = append(t.Header, fmt.Sprintf("pass\nat %d", i+1))
			observed, predicted = append(observed, f.Observed[i]), append(predicted, fmt.Sprintf("%.1f", f.Independent[i]))
		}
		t.Header = append(t.Header[:len(t.Header)-1], "never", "failures that\nended green")
		firstFailed := float64(f.FirstFailed)
		t.Add(append(observed, stats.Percent(float64(f.Hidden)/firstFailed))...)
		t.Add(append(predicted, stats.Percent(max(0, 1-f.Independent[len(f.Observed)-1]/firstFailed)))...)
	}
	return t
}

func publishedTable(e lab.Experiment) *render.Table {
	t := &render.Table{Header: []string{"condition", "JVM", "rate", "this run", "rate", "95% interval"}, Numeric: 1}
	results := e.Of(spec.Flaky)
	for _, figure := range e.Subject.Published.Figures {
		load := loadgen.Load{Kind: loadgen.Idle}
		if figure.Busy {
			load.Kind = loadgen.Processes
		}
		ours := []any{"not run", "–", "–"}
		for _, r := range results { // the last match has the highest GOMAXPROCS
			if r.Load == load && (!figure.OneCPU || r.GOMAXPROCS == 1) {
				ours = rateCells(r)[1:4]
			}
		}
		t.Add(append([]any{figure.Label, fmt.Sprintf("%d/%d", figure.Failing, figure.Total), stats.Percent(figure.Rate())}, ours...)...)
	}
	return t
}

func loadTable(s *lab.Summary) *render.Table {
	t := &render.Table{
		Header:  []string{"load", "level", "CPUs busy", "of that,\nothers", "preemptions\nper second"},
		Numeric: 1,
	}
	for _, l := range s.Loads {
		t.Add(l.Load, l.Level, fmt.Sprintf("%.2f", l.BusyCPUs), fmt.Sprintf("%.2f", l.OthersCPUs), fmt.Sprintf("%.0f", l.PreemptionsPerSecond))
	}
	return t
}

// warnings returns what a reader must know before trusting an experiment's table.
func warnings(e lab.Experiment) (items []render.Item) {
	var disturbed []string
	for _, r := range e.Results {
		if len(r.Faults) > 0 {
			cause, _, _ := strings.Cut(r.Faults[0], "\n")
			items = append(items, render.Item{
				Tag: "harness error",
				Text: fmt.Sprintf("%s, %s: %s lost, and not counted as failures: %s",
					r.Variant, r.Condition, render.Count(len(r.Faults), "block"), cause),
			})
		}
		if r.Timeouts > 0 {
			items = append(items, render.Item{
				Tag: "timed out",
				Text: fmt.Sprintf("%s: %d of %s, which the rate leaves out",
					r.Condition, r.Timeouts, render.Count(r.Timeouts+r.Trials, "run")),
			})
		}
		if r.Disturbed > 0 {
			disturbed = append(disturbed, fmt.Sprintf("%d (%s, GOMAXPROCS %d)", r.Disturbed, r.Variant, r.GOMAXPROCS))
		}
	}
	if disturbed != nil {
		items = append(items, render.Item{
			Tag:  "disturbed",
			Text: "idle blocks that met somebody else's load, and are still counted: " + strings.Join(disturbed, ", "),
		})
	}
	return items
}
