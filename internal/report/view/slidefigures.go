package view

import (
	"fmt"
	"slices"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/loadgen"
	"github.com/flakelab/flakelab/stats"
)

// figure makes a plot, a table or a sentence from an experiment's results. It
// returns the zero Piece if the run did not measure what it needs.
type figure func(lab.Experiment, loadgen.Machine) render.Piece

// figures holds what a lesson can ask for with <!-- show: FIGURE EXPERIMENT -->.
var figures = map[string]figure{
	"rates-plot":       plotFigure("rates"),
	"durations-plot":   plotFigure("durations"),
	"blocks-plot":      plotFigure("blocks"),
	"funnel-plot":      plotFigure("funnel"),
	"held-up-plot":     plotFigure("held-up"),
	"time-table":       tableFigure(timeTable),
	"rows-table":       tableFigure(observationTable),
	"idle-and-loaded":  idleAndLoaded,
	"effective-trials": effectiveTrials,
	"ended-green":      endedGreen,
}

func figureOf(run *lab.Summary, kind, experiment string) (piece render.Piece, found bool) {
	if e, isMeasured := experimentOf(run, experiment); isMeasured {
		piece = figures[kind](e, run.Machine)
	}
	return piece, piece != render.Piece{}
}

func experimentOf(run *lab.Summary, name string) (lab.Experiment, bool) {
	for _, e := range run.Experiments {
		if e.Name == name {
			return e, true
		}
	}
	return lab.Experiment{}, false
}

func plotFigure(name string) figure {
	return func(e lab.Experiment, m loadgen.Machine) render.Piece {
		plots := experimentPlots(e, m)
		if i := slices.IndexFunc(plots, func(p render.Plot) bool { return p.Name == e.Name+"-"+name }); i >= 0 {
			return render.Piece{Plot: &plots[i]}
		}
		return render.Piece{}
	}
}

func tableFigure(tabulate func(lab.Experiment) *render.Table) figure {
	return func(e lab.Experiment, _ loadgen.Machine) render.Piece {
		table := tabulate(e)
		if len(table.Rows) == 0 {
			return render.Piece{}
		}
		// A run with many conditions would not fit. The first rows are the idle ones.
		const mostRows = 6
		if more := len(table.Rows) - mostRows; more > 0 {
			table.Rows = append(table.Rows[:mostRows-1], []string{fmt.Sprintf("and %d more", more+1)})
		}
		return render.Piece{Table: table}
	}
}

func idleAndLoaded(e lab.Experiment, _ loadgen.Machine) render.Piece {
	o := e.Overview()
	if o.Idle == nil || o.Loaded == nil {
		return render.Piece{}
	}
	table := &render.Table{Header: []string{"flaky", "failure rate"}, Numeric: 1}
	for _, r := range []*lab.Result{o.Idle, o.Loaded} {
		table.Add(rowName(r), rateWithInterval(r.Estimate))
	}
	return render.Piece{Table: table}
}

func effectiveTrials(e lab.Experiment, _ loadgen.Machine) render.Piece {
	idle := e.Overview().Idle
	if idle == nil {
		return render.Piece{}
	}
	return render.Piece{Text: fmt.Sprintf("The %d idle trials say as much as %.0f independent ones.", idle.Trials, idle.EffectiveTrials)}
}

func endedGreen(e lab.Experiment, _ loadgen.Machine) render.Piece {
	r := worstFunnel(e)
	if r == nil {
		return render.Piece{}
	}
	hidden, failed := r.Funnel.Hidden, r.Funnel.FirstFailed
	return render.Piece{Text: fmt.Sprintf("Of %s that failed at first, %d ended green: %s.",
		render.Count(failed, "run"), hidden, stats.Percent(float64(hidden)/float64(failed)))}
}

// intervalsPiece draws the intervals of some imagined counts, such as "2/10".
func intervalsPiece(counts []string) (render.Piece, error) {
	plot := render.Plot{Title: "Failures counted, and the true rates that fit them", X: "failure rate, %"}
	series := render.Series{Name: "measured rate; the line is its interval"}
	for _, count := range counts {
		var failures, trials int
		if _, err := fmt.Sscanf(count, "%d/%d", &failures, &trials); err != nil {
			return render.Piece{}, fmt.Errorf("the count %q: %w", count, err)
		}
		interval := stats.ClopperPearson(failures, trials)
		series.Points = append(series.Points, render.Point{
			X: 100 * float64(failures) / float64(trials), Y: plot.Row(fmt.Sprintf("%d of %d", failures, trials)),
			Low: 100 * interval.Low, High: 100 * interval.High,
		})
	}
	plot.Series = []render.Series{series}
	return render.Piece{Plot: &plot}, nil
}
