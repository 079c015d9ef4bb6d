package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/stats"
)

// measuredCommand returns the only experiment of a run of measure.
func measuredCommand(s *lab.Summary) (lab.Experiment, bool) {
	if len(s.Experiments) == 1 && s.Experiments[0].Name == lab.CommandExperiment {
		return s.Experiments[0], true
	}
	return lab.Experiment{}, false
}

// overviewSection opens a page.
func overviewSection(s *lab.Summary) render.Section {
	section := render.Section{Parts: []render.Part{{List: shortfalls(s)}}}
	if command, isCommand := measuredCommand(s); isCommand {
		section.Add(render.Part{Text: plainWords(command), List: mainWarnings(s)})
		return section
	}
	overview := render.Part{Table: overviewTable(s), PlotsBeside: true}
	for i := range s.Experiments {
		overview.Table.Links = append(overview.Table.Links, i+1) // their sections follow this one
	}
	if plot := overviewPlot(s); plot.Rows != nil {
		overview.Plots = []render.Plot{plot}
	}
	section.Add(overview, render.Part{Text: overviewLegend(s), List: mainWarnings(s)}, mainExpectations(s))
	return section
}

// closingSection ends a report on a terminal.
func closingSection(s *lab.Summary) render.Section {
	if command, isCommand := measuredCommand(s); isCommand {
		return render.Section{Parts: []render.Part{{Text: plainWords(command)}}}
	}
	// Without brackets, the lesson has room in 80 columns.
	table := overviewTableWith(s, stats.Interval.String)
	return render.Section{Parts: []render.Part{{Text: overviewLegend(s)}, {Table: table}}}
}

// overviewTable answers the question of a run: it has a row for each experiment.
func overviewTable(s *lab.Summary) *render.Table {
	return overviewTableWith(s, func(i stats.Interval) string { return "(" + i.String() + ")" })
}

func overviewTableWith(s *lab.Summary, spell func(stats.Interval) string) *render.Table {
	t := &render.Table{Header: []string{"experiment", "flaky,\nidle", "flaky,\nloaded", "tempting\nfix", "real\nfix", "lesson"}}
	t.Numeric = len(t.Header)
	cell := func(r *lab.Result) string {
		switch {
		case r == nil:
			return "–"
		case r.Rows != nil:
			const widthOfAnInterval = 11
			return render.Fold(r.Rows[0].Result(), widthOfAnInterval)
		default:
			return stats.Percent(r.Rate) + "\n" + spell(r.Interval)
		}
	}
	for _, e := range s.Experiments {
		o := e.Overview()
		t.Add(e.Name, cell(o.Idle), cell(o.Loaded), cell(o.Tempting), cell(o.Fixed), e.Subject.Lesson)
	}
	return t
}

// overviewLegend names the conditions that the columns of the overview stand for.
func overviewLegend(s *lab.Summary) string {
	var loaded, fixes conditionsUsed
	hasRates := false
	for _, e := range s.Experiments {
		o := e.Overview()
		loaded.add(e.Name, o.Loaded)
		fixes.add(e.Name, o.Tempting)
		hasRates = hasRates || slices.ContainsFunc(e.Results, func(r *lab.Result) bool { return r.Rows == nil })
	}
	if !hasRates {
		return ""
	}
	legend := intervalLegend
	if loaded != nil {
		legend += " The loaded column is for " + loaded.String() + "."
	}
	if fixes != nil {
		legend += " The fixes are for " + fixes.String() + "."
	}
	return legend
}

// conditionsUsed groups experiments by the condition that a column shows for them.
type conditionsUsed []conditionUse

type conditionUse struct {
	condition   lab.Condition
	experiments []string
}

func (c *conditionsUsed) add(experiment string, r *lab.Result) {
	if r == nil {
		return
	}
	i := slices.IndexFunc(*c, func(use conditionUse) bool { return use.condition == r.Condition })
	if i < 0 {
		i, *c = len(*c), append(*c, conditionUse{condition: r.Condition})
	}
	(*c)[i].experiments = append((*c)[i].experiments, experiment)
}

// String gives the commonest condition, and then the exceptions.
func (c conditionsUsed) String() string {
	uses := slices.SortedStableFunc(slices.Values(c), func(a, b conditionUse) int { return len(b.experiments) - len(a.experiments) })
	var exceptions []string
	for _, use := range uses[1:] {
		exceptions = append(exceptions, fmt.Sprintf("%s (%s)", strings.Join(use.experiments, " and "), use.condition))
	}
	if exceptions == nil {
		return uses[0].condition.String()
	}
	return fmt.Sprintf("%s, except in %s", uses[0].condition, strings.Join(exceptions, "; "))
}

// overviewPlot draws the rates of the overview.
func overviewPlot(s *lab.Summary) render.Plot {
	p := render.Plot{
		Name: "overview", Title: "How often each test fails", X: "failure rate, % (log scale)", LogX: true,
		Series: []render.Series{{Name: "flaky, idle"}, {Name: "flaky, loaded"}, {Name: "tempting fix"}, {Name: "real fix"}},
		Styles: []int{0, 3, 1, 2}, // the variants look as they do in their own plots
	}
	for _, e := range s.Experiments {
		o := e.Overview()
		for i, r := range []*lab.Result{o.Idle, o.Loaded, o.Tempting, o.Fixed} {
			if r != nil && r.Rows == nil {
				p.Series[i].Points = append(p.Series[i].Points, rateInRow(r, p.Row(e.Name)))
			}
		}
	}
	return p
}
