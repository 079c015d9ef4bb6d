package report

import (
	"cmp"
	"slices"

	"github.com/flakelab/flakelab/internal/lab"
)

// Machines sets runs side by side, each under its label. Nothing is pooled.
func Machines(runs []*lab.Summary) Document {
	about := Section{Title: "Machines", Parts: []Part{{}}}
	var names []string
	for _, run := range runs {
		description := describeMachine(run.Machine)
		for _, shortfall := range shortfalls(run) {
			description += ". " + shortfall.Text
		}
		about.Parts[0].List = append(about.Parts[0].List, Item{Tag: run.Label, Text: description})
		for _, e := range run.Experiments {
			if !slices.Contains(names, e.Name) {
				names = append(names, e.Name)
			}
		}
	}
	about.add(Part{Text: legend})
	d := Document{Title: "Why tests flake: machines side by side", Sections: []Section{about}}
	for _, name := range names {
		d.Sections = append(d.Sections, sideBySide(name, runs))
	}
	return d
}

func sideBySide(name string, runs []*lab.Summary) Section {
	var told, warned Part
	var results []*lab.Result
	plot := Plot{Name: name + "-machines", Title: "The flaky variant at each machine's highest GOMAXPROCS", X: rateAxis}
	for _, run := range runs {
		i := slices.IndexFunc(run.Experiments, func(e lab.Experiment) bool { return e.Name == name })
		if i < 0 {
			continue
		}
		e := run.Experiments[i]
		told.Text = e.Subject.Question
		told.List = append(told.List, Item{Tag: run.Label, Text: plainWords(e)})
		if name == lab.CommandExperiment {
			plot.Title = "The command at each machine's highest GOMAXPROCS"
			told.List = append(told.List, Item{Tag: run.Label, Text: CommandLine(run.Command...)})
		}
		for _, w := range warnings(e) {
			warned.List = append(warned.List, Item{Tag: w.Tag, Text: run.Label + ": " + w.Text})
		}
		for _, variant := range e.Variants() {
			results = append(results, e.Of(variant)...)
		}
		for _, r := range atTop(e.Of(e.Variants()[0])) {
			s := slices.IndexFunc(plot.Series, func(s series) bool { return s.name == r.Load.String() })
			if s < 0 {
				s, plot.Series = len(plot.Series), append(plot.Series, series{name: r.Load.String()})
			}
			plot.Series[s].points = append(plot.Series[s].points, rateInRow(r, plot.row(fold(run.Label, 20))))
		}
	}
	section := Section{Title: name, Parts: []Part{told}}
	if plot.Series != nil {
		section.add(Part{Plots: []Plot{plot}})
	}
	section.add(machineTables(results)...)
	section.add(warned)
	return section
}

// machineTables gives each variant a table in which like conditions are adjacent.
func machineTables(results []*lab.Result) (parts []Part) {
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
			parts = append(parts, Part{Heading: string(r.Variant), Table: &Table{Header: append([]string{"load", "machine"}, rateHeader[:4]...), Numeric: 2}})
		}
		parts[len(parts)-1].Table.add(append([]any{r.Load, r.Label}, rateCells(r)[:4]...)...)
	}
	return parts
}
