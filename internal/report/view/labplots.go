package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/loadgen"
)

const (
	rateAxis = "failure rate, % (line: 95% interval)"
	rowsAxis = "load / GOMAXPROCS"
)

func rowName(r *lab.Result) string { return fmt.Sprintf("%s / %d", r.Load, r.GOMAXPROCS) }

func rateInRow(r *lab.Result, row float64) render.Point {
	return render.Point{X: 100 * r.Rate, Y: row, Low: 100 * r.Low, High: 100 * r.High}
}

func experimentPlots(e lab.Experiment, m loadgen.Machine) []render.Plot {
	all := slices.Concat([]render.Plot{heldUpPlot(e), ratePlot(e), seriesPlot(e), durationPlot(e)}, sweepPlots(e, m), funnelPlots(e))
	return slices.DeleteFunc(all, func(p render.Plot) bool {
		return !slices.ContainsFunc(p.Series, func(s render.Series) bool {
			return s.Shape != render.Rule && len(s.Points) > 0
		})
	})
}

func ratePlot(e lab.Experiment) render.Plot {
	p := render.Plot{Name: e.Name + "-rates", Title: "Failure rate by condition", X: rateAxis, Y: rowsAxis}
	for _, variant := range e.Variants() {
		s := render.Series{Name: string(variant)}
		for _, r := range e.Of(variant) {
			s.Points = append(s.Points, rateInRow(r, p.Row(rowName(r))))
		}
		p.Series = append(p.Series, s)
	}
	if len(p.Rows) < 3 { // too low for the label to fit beside it
		p.Title, p.Y = p.Title+" ("+p.Y+")", ""
	}
	return p
}

// atTop returns the results with the highest GOMAXPROCS, one for each style.
func atTop(results []*lab.Result) []*lab.Result {
	top := lab.AtHighestGOMAXPROCS(results)
	return top[:min(len(top), render.MaxSeries)]
}

// heldUpPlot shows what a margin is worth under each load.
func heldUpPlot(e lab.Experiment) render.Plot {
	p := render.Plot{
		Name: e.Name + "-held-up", Title: "How often a goroutine is held up for longer than a margin",
		X: "margin, ms (both scales are logarithmic)", Y: "held up, %", XTicks: e.Subject.Thresholds, LogX: true, LogY: true,
	}
	for _, r := range atTop(e.Of(spec.Flaky)) {
		s := render.Series{Name: r.Load.String(), Shape: render.DotsAndLine}
		for _, held := range r.HeldUp {
			s.Points = append(s.Points, render.Point{X: held.Threshold, Y: 100 * held.Rate})
		}
		p.Series = append(p.Series, s)
	}
	return p
}

func seriesPlot(e lab.Experiment) render.Plot {
	variant := e.Variants()[0]
	p := render.Plot{Name: e.Name + "-blocks", X: "seconds into the run", Y: "failure rate of a block, %"}
	for _, r := range atTop(e.Of(variant)) {
		s := render.Series{Name: r.Load.String(), Shape: render.Line}
		for _, b := range r.Series {
			if b.Trials > 0 {
				s.Points = append(s.Points, render.Point{X: b.At, Y: 100 * float64(b.Failures) / float64(b.Trials)})
			}
		}
		// Blocks of one trial have no rate to speak of.
		if len(s.Points) > 1 && r.Trials > r.Blocks {
			p.Series = append(p.Series, s)
			p.Title = fmt.Sprintf("Block rates over time (%s, GOMAXPROCS %d)", variant, r.GOMAXPROCS)
		}
	}
	return p
}

func durationPlot(e lab.Experiment) render.Plot {
	p := render.Plot{
		Name: e.Name + "-durations", Title: "Durations against the deadline (flaky)",
		X: "duration of a trial, ms", Y: rowsAxis,
	}
	middle, longest := render.Series{Name: "median, and middle 90%"}, render.Series{Name: "maximum"}
	for _, r := range e.Of(spec.Flaky) {
		if d := r.Durations; d != nil {
			row, n := p.Row(rowName(r)), len(d.Sorted)
			middle.Points = append(middle.Points, render.Point{
				X: d.Median, Y: row, Low: d.Sorted[n/20], High: d.Sorted[n-1-n/20],
			})
			longest.Points = append(longest.Points, render.Point{X: d.Max, Y: row})
		}
	}
	p.Series = []render.Series{middle, longest}
	for _, variant := range slices.Sorted(maps.Keys(e.Subject.Deadlines)) {
		ms := e.Subject.Deadlines[variant]
		p.Series = append(p.Series, render.Series{
			Name: fmt.Sprintf("%s: %v ms", variant, ms), Shape: render.Rule, Points: []render.Point{{X: ms}},
		})
	}
	if len(p.Rows) < 4 {
		p.Y = ""
	}
	return p
}

func sweepPlots(e lab.Experiment, m loadgen.Machine) []render.Plot {
	if !slices.ContainsFunc(e.Results, func(r *lab.Result) bool { return r.Sweep }) {
		return nil
	}
	const y = "failure rate, % (95% interval)"
	byLevel := render.Plot{Name: e.Name + "-load-sweep", Title: "Sweep of load (flaky)", X: "busy processes per CPU", Y: y}
	byProcs := render.Plot{Name: e.Name + "-gomaxprocs-sweep", Title: "Sweep of GOMAXPROCS (flaky)", X: "GOMAXPROCS", Y: y}
	byLevel.Series = []render.Series{{Name: fmt.Sprintf("GOMAXPROCS %d", m.UsableCPUs), Shape: render.DotsAndLine}}
	byProcs.Series = []render.Series{
		{Name: "idle", Shape: render.DotsAndLine},
		{Name: "processes", Shape: render.DotsAndLine},
	}
	plot := func(s *render.Series, x float64, r *lab.Result) {
		s.Points = append(s.Points, render.Point{X: x, Y: 100 * r.Rate, Low: 100 * r.Low, High: 100 * r.High})
		slices.SortFunc(s.Points, func(a, b render.Point) int { return cmp.Compare(a.X, b.X) })
	}
	for _, r := range e.Results {
		kind := slices.Index([]loadgen.Kind{loadgen.Idle, loadgen.Processes}, r.Load.Kind)
		if r.Variant != spec.Flaky || kind < 0 || r.Trials == 0 {
			continue
		}
		if r.GOMAXPROCS == m.UsableCPUs {
			plot(&byLevel.Series[0], float64(r.Load.LevelOn(m))/float64(m.UsableCPUs), r)
		}
		if r.Load.Level == 0 {
			plot(&byProcs.Series[kind], float64(r.GOMAXPROCS), r)
		}
	}
	if m.UsableCPUs <= 4 { // beyond that, the first ticks would collide
		for n := range 2 * m.UsableCPUs {
			byProcs.XTicks = append(byProcs.XTicks, float64(n+1))
		}
	}
	return []render.Plot{byLevel, byProcs}
}

func funnelPlots(e lab.Experiment) (plots []render.Plot) {
	r := worstFunnel(e)
	if r == nil {
		return nil
	}
	p := render.Plot{
		Name: e.Name + "-funnel", Title: fmt.Sprintf("The retry funnel (%s)", r.Condition), X: "runs still red",
	}
	observed := render.Series{Name: "observed", Shape: render.Bars}
	predicted := render.Series{Name: "if attempts were independent"}
	red, expected := r.Trials, float64(r.Trials)
	for i := range len(r.Funnel.Observed) - 1 {
		red, expected = red-r.Funnel.Observed[i], max(0, expected-r.Funnel.Independent[i])
		row := p.Row(fmt.Sprintf("after attempt %d: %d", i+1, red))
		observed.Points = append(observed.Points, render.Point{X: float64(red), Y: row})
		predicted.Points = append(predicted.Points, render.Point{X: expected, Y: row})
	}
	p.Series = []render.Series{observed, predicted}
	return []render.Plot{p}
}

// worstFunnel returns the result in which most runs were retried, or nil.
func worstFunnel(e lab.Experiment) (worst *lab.Result) {
	for _, r := range e.Results {
		if r.Funnel != nil && r.Funnel.FirstFailed > 0 && (worst == nil || r.Funnel.FirstFailed > worst.Funnel.FirstFailed) {
			worst = r
		}
	}
	return worst
}
