package view

import (
	"fmt"
	"time"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/loadgen"
)

// Lab is the whole report of one run of experiments, or of a measured command, for
// the result folder. It opens with the overview.
func Lab(s *lab.Summary) render.Document {
	opening := overviewSection(s)
	opening.Add(render.Part{Heading: "Reading the tables below", Text: detailsLegend})
	d := render.Document{Title: "Why tests flake: a flakelab run", Sections: []render.Section{opening}}
	if s.Label != "" {
		d.Title += " on " + s.Label
	}
	d.Sections = append(d.Sections, detailSections(s)...)
	return d
}

// LabDetails is the whole report for a terminal, where the overview comes last.
func LabDetails(s *lab.Summary) render.Document {
	legend := render.Section{Title: "Reading the tables", Parts: []render.Part{{Text: detailsLegend}}}
	return render.Document{Sections: append(detailSections(s), legend, closingSection(s))}
}

// LabBrief is what a terminal shows by default. Several experiments get their own
// tables only if all of those fit.
func LabBrief(s *lab.Summary) (d render.Document) {
	const mostLines = 75
	for _, e := range s.Experiments {
		d.Sections = append(d.Sections, briefSection(e))
	}
	d.Sections = append(d.Sections, render.Section{Parts: []render.Part{{List: shortfalls(s)}}}, closingSection(s))
	if len(s.Experiments) == 1 || d.TerminalLines() <= mostLines {
		return d
	}
	opening := render.Section{Parts: []render.Part{{List: append(shortfalls(s), mainWarnings(s)...)}, mainExpectations(s)}}
	return render.Document{Sections: []render.Section{opening, closingSection(s)}}
}

func briefSection(e lab.Experiment) render.Section {
	section := render.Section{Title: e.Name, Parts: []render.Part{{Text: e.Subject.Question}}}
	switch {
	case e.Name == lab.CommandExperiment:
		addTable(&section, "", rateTable(e.Results, false).WithColumns(briefRateColumns))
		section.Add(firstFailure(e))
	case e.Subject.Columns == nil:
		addTable(&section, trialsHeading(e), variantTable(e))
	}
	addOwnTables(&section, e)
	section.Add(render.Part{List: append(warnings(e), expectations(e, false)...)})
	return section
}

func detailSections(s *lab.Summary) (sections []render.Section) {
	for _, e := range s.Experiments {
		sections = append(sections, experimentSection(e, s.Machine))
	}
	return append(sections, aboutSection(s))
}

func experimentSection(e lab.Experiment, m loadgen.Machine) render.Section {
	section := render.Section{Title: e.Name}
	section.Add(render.Part{Text: e.Subject.Question}, render.Part{Code: sources(e.Subject), Detail: true})
	if e.Subject.Columns == nil {
		section.Add(render.Part{Plots: experimentPlots(e, m)})
		addTable(&section, "", rateTable(e.Results, false))
	}
	addOwnTables(&section, e)
	section.Add(render.Part{List: append(warnings(e), expectations(e, true)...)})
	addTable(&section, "The effect of load on "+string(e.Variants()[0]), comparisonTable(e))
	addTable(&section, "Sweeps", rateTable(e.Results, true))
	if failures := firstFailures(e); e.Name == lab.CommandExperiment && failures != nil {
		section.Add(render.Part{Heading: "The first failures in each condition", Code: failures})
	}
	if published := e.Subject.Published; published != nil {
		addTable(&section, "Beside the published JVM figures", publishedTable(e))
		section.Add(render.Part{Text: published.Differs + " Source: " + published.Credit + "."})
	}
	if e.Subject.Remedy != "" {
		section.Add(render.Part{Heading: "Remedy", List: []render.Item{
			{Tag: "Layer:", Text: string(e.Subject.Layer) + "."},
			{Tag: "Recognise it:", Text: e.Subject.Recognise},
			{Tag: "Fix it:", Text: e.Subject.Remedy},
		}})
	}
	return section
}

// addOwnTables adds the tables that only some experiments have.
func addOwnTables(section *render.Section, e lab.Experiment) {
	addTable(section, "", observationTable(e))
	addTable(section, "How often the goroutine was held up for longer than", heldUpTable(e))
	addTable(section, "Durations of flaky", durationTable(e))
	addTable(section, "Mean time of a trial", timeTable(e))
	addTable(section, "What retries did", funnelTable(e))
	addTable(section, "Log lines", lineTable(e))
	section.Add(render.Part{List: tellingLines(e)})
}

func addTable(section *render.Section, heading string, t *render.Table) {
	if len(t.Rows) > 0 {
		section.Add(render.Part{Heading: heading, Table: t})
	}
}

func firstFailures(e lab.Experiment) (all []render.Code) {
	for _, r := range e.Results {
		for _, sample := range r.Samples {
			all = append(all, render.Code{Caption: r.Condition.String(), Text: sample})
		}
	}
	return all
}

func firstFailure(e lab.Experiment) render.Part {
	all := firstFailures(e)
	if all == nil {
		return render.Part{}
	}
	const lines = 12
	return render.Part{Heading: "The first failure", Code: []render.Code{{Caption: all[0].Caption, Text: shorten(all[0].Text, lines)}}}
}

func aboutSection(s *lab.Summary) render.Section {
	inside := 0.0
	for _, r := range s.Cells {
		inside += r.Seconds
	}
	return render.Section{Title: "This run", Parts: []render.Part{
		{List: append([]render.Item{
			{Tag: "command", Text: render.CommandLine(s.Command...)},
			{Tag: "seed", Text: fmt.Sprint(s.Seed)},
			{Tag: "machine", Text: describeMachine(s.Machine)},
			{Tag: "time", Text: fmt.Sprintf("%s; %.1f s, %.1f s of it inside trials; flakelab %s", s.Started.Format(time.DateOnly), s.Seconds, inside, s.Flakelab)},
		}, shortfalls(s)...)},
		{Heading: "Load delivered", Table: loadTable(s)},
	}}
}
