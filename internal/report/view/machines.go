package view

import (
	"cmp"
	"slices"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
)

// Machines sets runs side by side, each under its label. Nothing is pooled.
func Machines(runs []*lab.Summary) render.Document {
	about := render.Section{Title: "Machines", Parts: []render.Part{{}}}
	var names []string
	for _, run := range runs {
		description := describeMachine(run.Machine)
		for _, shortfall := range shortfalls(run) {
			description += ". " + shortfall.Text
		}
		about.Parts[0].List = append(about.Parts[0].List, render.Item{Tag: run.Label, Text: description})
		for _, e := range run.Experiments {
			if !slices.Contains(names, e.Name) {
				names = append(names, e.Name)
			}
		}
	}
	about.Add(render.Part{Text: intervalLegend + " procs is GOMAXPROCS."})
	d := render.Document{Title: "Why tests flake: machines side by side", Sections: []render.Section{about}}
	for _, name := range names {
		d.Sections = append(d.Sections, sideBySide(name, runs))
	}
	return d
}

func sideBySide(name string, runs []*lab.Summary) render.Section {
	var told, warned render.Part
	var ownTables render.Section
	var results []*lab.Result
	plot := render.Plot{
		Name: name + "-machines", Title: "The flaky variant at each machine's highest GOMAXPROCS", X: rateAxis,
	}
	for _, run := range runs {
		i := slices.IndexFunc(run.Experiments, func(e lab.Experiment) bool { return e.Name == name })
		if i < 0 {
			continue
		}
		e := run.Experiments[i]
		told.Text = e.Subject.Question
		for _, w := range warnings(e) {
			warned.List = append(warned.List, render.Item{Tag: w.Tag, Text: run.Label + ": " + w.Text})
		}
		if e.Subject.Columns != nil {
			addTable(&ownTables, run.Label, observationTable(e))
			continue
		}
		addTable(&ownTables, run.Label+": how often the goroutine was held up for longer than", heldUpTable(e))
		told.List = append(told.List, render.Item{Tag: run.Label, Text: plainWords(e)})
		if name == lab.CommandExperiment {
			plot.Title = "The command at each machine's highest GOMAXPROCS"
			told.List = append(told.List, render.Item{Tag: run.Label, Text: render.CommandLine(run.Command...)})
		}
		for _, variant := range e.Variants() {
			results = append(results, e.Of(variant)...)
		}
		for _, r := range atTop(e.Of(e.Variants()[0])) {
			s := slices.IndexFunc(plot.Series, func(s render.Series) bool { return s.Name == r.Load.String() })
			if s < 0 {
				s, plot.Series = len(plot.Series), append(plot.Series, render.Series{Name: r.Load.String()})
			}
			plot.Series[s].Points = append(plot.Series[s].Points, rateInRow(r, plot.Row(render.Fold(run.Label, 20))))
		}
	}
	section := render.Section{Title: name, Parts: []render.Part{told}}
	if plot.Series != nil {
		section.Add(render.Part{Plots: []render.Plot{plot}})
	}
	section.Add(machineTables(results)...)
	section.Add(ownTables.Parts...)
	section.Add(warned)
	return section
}

// machineTables gives each variant a table in which like conditions are adjacent.
func machineTables(results []*lab.Result) (parts []render.Part) {
	firstWith := func(same func(*lab.Result) bool) int { return slices.IndexFunc(results, same) }
	order := func(r *lab.Result) (int, int) {
		return firstWith(func(o *lab.Result) bool { return o.Variant == r.Variant }), firstWith(func(o *lab.Result) bool { return o.Load == r.Load })
	}
	for _, r := range slices.SortedStableFunc(slices.Values(results), func(a, b *lab.Result) int {
		variantA, loadA := order(a)
		variantB, loadB := order(b)
		return cmp.Or(variantA-variantB, loadA-loadB, a.GOMAXPROCS-b.GOMAXPROCS)
	}) {
		if len(parts) == 0 || parts[len(parts)-1].Heading != string(r.Variant) {
			parts = append(parts, render.Part{
				Heading: string(r.Variant),
				Table:   &render.Table{Header: append([]string{"load", "machine"}, rateHeader[:4]...), Numeric: 2},
			})
		}
		parts[len(parts)-1].Table.Add(append([]any{r.Load, r.Label}, rateCells(r)[:4]...)...)
	}
	return parts
}
