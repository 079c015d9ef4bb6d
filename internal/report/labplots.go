package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/loadgen"
)

const (
	rateAxis = "failure rate, % (line: 95% interval)"
	rowsAxis = "load / GOMAXPROCS"
)

func rowName(r *lab.Result) string { return fmt.Sprintf("%s / %d", r.Load, r.GOMAXPROCS) }

// row returns the index of a row, which it adds if need be.
func (p *Plot) row(name string) float64 {
	if !slices.Contains(p.Rows, name) {
		p.Rows = append(p.Rows, name)
	}
	return float64(slices.Index(p.Rows, name))
}

func rateInRow(r *lab.Result, row float64) point {
	return point{100 * r.Rate, row, 100 * r.Low, 100 * r.High}
}

func experimentPlots(e lab.Experiment, m loadgen.Machine) []Plot {
	all := slices.Concat([]Plot{ratePlot(e), seriesPlot(e), durationPlot(e)}, sweepPlots(e, m), funnelPlots(e))
	return slices.DeleteFunc(all, func(p Plot) bool {
		return !slices.ContainsFunc(p.Series, func(s series) bool { return s.shape != rule && len(s.points) > 0 })
	})
}

func ratePlot(e lab.Experiment) Plot {
	p := Plot{Name: e.Name + "-rates", Title: "Failure rate by condition", X: rateAxis, Y: rowsAxis}
	for _, variant := range e.Variants() {
		s := series{name: string(variant)}
		for _, r := range e.Of(variant) {
			s.points = append(s.points, rateInRow(r, p.row(rowName(r))))
		}
		p.Series = append(p.Series, s)
	}
	if len(p.Rows) < 3 { // too low for the label to fit beside it
		p.Title, p.Y = p.Title+" ("+p.Y+")", ""
	}
	return p
}

// atTop returns the results with the highest GOMAXPROCS, one for each style.
func atTop(results []*lab.Result) (top []*lab.Result) {
	for _, r := range results {
		if r.GOMAXPROCS == results[len(results)-1].GOMAXPROCS && len(top) < len(palette) {
			top = append(top, r)
		}
	}
	return top
}

func seriesPlot(e lab.Experiment) Plot {
	variant := e.Variants()[0]
	p := Plot{Name: e.Name + "-blocks", X: "seconds into the run", Y: "failure rate of a block, %"}
	for _, r := range atTop(e.Of(variant)) {
		s := series{name: r.Load.String(), shape: line}
		for _, b := range r.Series {
			if b.Trials > 0 {
				s.points = append(s.points, point{x: b.At, y: 100 * float64(b.Failures) / float64(b.Trials)})
			}
		}
		// Blocks of one trial have no rate to speak of.
		if len(s.points) > 1 && r.Trials > r.Blocks {
			p.Series = append(p.Series, s)
			p.Title = fmt.Sprintf("Block rates over time (%s, GOMAXPROCS %d)", variant, r.GOMAXPROCS)
		}
	}
	return p
}

func durationPlot(e lab.Experiment) Plot {
	p := Plot{Name: e.Name + "-durations", Title: "Durations against the deadline (flaky)", X: "duration of a trial, ms", Y: rowsAxis}
	middle, longest := series{name: "median, and middle 90%"}, series{name: "maximum"}
	for _, r := range e.Of(spec.Flaky) {
		if d := r.Durations; d != nil {
			row, n := p.row(rowName(r)), len(d.Sorted)
			middle.points = append(middle.points, point{d.Median, row, d.Sorted[n/20], d.Sorted[n-1-n/20]})
			longest.points = append(longest.points, point{x: d.Max, y: row})
		}
	}
	p.Series = []series{middle, longest}
	for _, variant := range slices.Sorted(maps.Keys(e.Subject.Deadlines)) {
		ms := e.Subject.Deadlines[variant]
		p.Series = append(p.Series, series{fmt.Sprintf("%s: %v ms", variant, ms), rule, []point{{x: ms}}})
	}
	if len(p.Rows) < 4 {
		p.Y = ""
	}
	return p
}

func sweepPlots(e lab.Experiment, m loadgen.Machine) []Plot {
	if !slices.ContainsFunc(e.Results, func(r *lab.Result) bool { return r.Sweep }) {
		return nil
	}
	const y = "failure rate, % (95% interval)"
	byLevel := Plot{Name: e.Name + "-load-sweep", Title: "Sweep of load (flaky)", X: "busy processes per CPU", Y: y}
	byProcs := Plot{Name: e.Name + "-gomaxprocs-sweep", Title: "Sweep of GOMAXPROCS (flaky)", X: "GOMAXPROCS", Y: y}
	byLevel.Series = []series{{name: fmt.Sprintf("GOMAXPROCS %d", m.UsableCPUs), shape: dotsAndLine}}
	byProcs.Series = []series{{name: "idle", shape: dotsAndLine}, {name: "processes", shape: dotsAndLine}}
	plot := func(s *series, x float64, r *lab.Result) {
		s.points = append(s.points, point{x, 100 * r.Rate, 100 * r.Low, 100 * r.High})
		slices.SortFunc(s.points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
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
	return []Plot{byLevel, byProcs}
}

func funnelPlots(e lab.Experiment) (plots []Plot) {
	r := worstFunnel(e)
	if r == nil {
		return nil
	}
	p := Plot{Name: e.Name + "-funnel", Title: fmt.Sprintf("The retry funnel (%s)", r.Condition), X: "runs still red"}
	observed, predicted := series{name: "observed", shape: bars}, series{name: "if attempts were independent"}
	red, expected := r.Trials, float64(r.Trials)
	for i := range len(r.Funnel.Observed) - 1 {
		red, expected = red-r.Funnel.Observed[i], max(0, expected-r.Funnel.Independent[i])
		row := p.row(fmt.Sprintf("after attempt %d: %d", i+1, red))
		observed.points = append(observed.points, point{x: float64(red), y: row})
		predicted.points = append(predicted.points, point{x: expected, y: row})
	}
	p.Series = []series{observed, predicted}
	return []Plot{p}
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
