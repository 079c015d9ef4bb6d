package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/loadgen"
	"github.com/flakelab/flakelab/stats"
)

// Lab is the report of one run of experiments, or of a measured command.
func Lab(s *lab.Summary) render.Document {
	d := render.Document{Title: "Why tests flake: a flakelab run", Sections: []render.Section{findings(s)}}
	if s.Label != "" {
		d.Title += " on " + s.Label
	}
	for _, e := range s.Experiments {
		d.Sections = append(d.Sections, experimentSection(e, s.Machine))
	}
	d.Sections = append(d.Sections, aboutSection(s))
	return d
}

func findings(s *lab.Summary) render.Section {
	list := render.Part{Detail: true, List: shortfalls(s)}
	verdicts := map[lab.Verdict]int{}
	for _, e := range s.Experiments {
		list.List = append(list.List, render.Item{Tag: e.Name, Text: plainWords(e)})
		for _, f := range e.Findings {
			verdicts[f.Verdict]++
		}
	}
	section := render.Section{Title: "Findings", Parts: []render.Part{list}}
	if len(verdicts) > 0 {
		section.Add(render.Part{Detail: true, Text: fmt.Sprintf(
			"Expectations, declared beforehand and tested on this run: %d confirmed, %d contradicted, %d inconclusive.",
			verdicts[lab.Confirmed], verdicts[lab.Contradicted], verdicts[lab.Inconclusive])})
	}
	section.Add(render.Part{Detail: true, Heading: "Reading the tables", Text: legend})
	return section
}

func shortfalls(s *lab.Summary) (items []render.Item) {
	if !s.Complete {
		items = append(items, render.Item{
			Tag:  "incomplete",
			Text: "Not every planned trial ran. The tables show those that did.",
		})
	}
	if s.CutOff {
		items = append(items, render.Item{Tag: "cut off", Text: "The record's last line is not whole and is left out."})
	}
	for _, reason := range s.Skipped {
		items = append(items, render.Item{Tag: "skipped", Text: reason + "."})
	}
	return items
}

// plainWords tells an experiment's result in a few sentences.
func plainWords(e lab.Experiment) string {
	var sentences []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	for i, variant := range e.Variants() {
		results := e.Of(variant)
		if len(results) == 0 {
			continue
		}
		name := "The " + string(variant) + " variant"
		if e.Name == lab.CommandExperiment {
			name = "The command"
		}
		switch worst := lab.Worst(results); {
		case worst.Failures == 0:
			say("%s never failed.", name)
		case len(results) == 1:
			say("%s failed %s of the time.", name, stats.Percent(worst.Rate))
		default:
			say("%s failed up to %s of the time.", name, stats.Percent(worst.Rate))
		}
		if i == 0 {
			sentences = append(sentences, loadEffects(e, results)...)
		}
	}
	if r := worstFunnel(e); r != nil {
		say("With retries, %d of %d real failures ended green.", r.Funnel.Hidden, r.Funnel.FirstFailed)
	}
	if sentences == nil {
		return "No trial ended in a pass or a failure."
	}
	return strings.Join(sentences, " ")
}

func loadEffects(e lab.Experiment, results []*lab.Result) (sentences []string) {
	var unclear *lab.Result
	for _, r := range atTop(results) {
		switch c := r.VersusIdle; {
		case c == nil:
		case c.P < stats.Alpha:
			verb := "raised"
			if c.Difference < 0 {
				verb = "lowered"
			}
			sentences = append(sentences, fmt.Sprintf("Load (%s) %s the rate from %s to %s.",
				r.Load, verb, stats.Percent(e.Idle(r).Rate), stats.Percent(r.Rate)))
		default:
			unclear = r
		}
	}
	if sentences == nil && unclear != nil {
		advice := ""
		if e.Name == lab.CommandExperiment {
			advice = lab.MoreTrials(e.Idle(unclear), unclear)
		}
		return []string{"Load made no clear difference" + advice + "."}
	}
	return sentences
}

func experimentSection(e lab.Experiment, m loadgen.Machine) render.Section {
	section := render.Section{Title: e.Name}
	table := func(heading string, t *render.Table, detail bool) {
		if len(t.Rows) > 0 {
			section.Add(render.Part{Heading: heading, Table: t, Detail: detail})
		}
	}
	isCommand := e.Name == lab.CommandExperiment
	section.Add(
		render.Part{Text: e.Subject.Question},
		render.Part{Code: sources(e.Subject), Detail: true},
		render.Part{Plots: experimentPlots(e, m)},
	)
	table("", rateTable(e.Results, false), false)
	verdicts := render.Part{List: warnings(e)}
	for _, f := range e.Findings {
		verdicts.List = append(verdicts.List, render.Item{Tag: string(f.Verdict), Text: f.Statement + ": " + f.Evidence})
	}
	section.Add(verdicts)

	// No expectation speaks of the rarer loads, so their comparison is shown.
	rareLoad := slices.ContainsFunc(e.Results, func(r *lab.Result) bool {
		return !slices.Contains([]loadgen.Kind{loadgen.Idle, loadgen.Goroutines, loadgen.Processes}, r.Load.Kind)
	})
	table("The effect of load on "+string(e.Variants()[0]), comparisonTable(e), !isCommand && !rareLoad)
	table("Sweeps", rateTable(e.Results, true), false)
	table("Durations of flaky", durationTable(e), false)
	table("Mean time of a trial", timeTable(e), false)
	table("What retries did", funnelTable(e), false)
	table("Log lines", lineTable(e), false)
	section.Add(render.Part{List: tellingLines(e)})
	if isCommand {
		section.Add(render.Part{Text: plainWords(e), TerminalOnly: true})
		section.Add(samples(e)...)
	}
	if published := e.Subject.Published; published != nil {
		section.Add(render.Part{Detail: true, Heading: "Beside the published JVM figures", Table: publishedTable(e)},
			render.Part{Detail: true, Text: published.Differs + " Source: " + published.Credit + "."})
	}
	if e.Subject.Remedy != "" {
		section.Add(render.Part{Detail: true, Heading: "Remedy", List: []render.Item{
			{Tag: "Layer:", Text: string(e.Subject.Layer) + "."}, {Tag: "Recognise it:", Text: e.Subject.Recognise}, {Tag: "Fix it:", Text: e.Subject.Remedy},
		}})
	}
	return section
}

// samples shows the first failure's end on the terminal, and all in the files.
func samples(e lab.Experiment) (parts []render.Part) {
	var all []render.Code
	for _, r := range e.Results {
		for _, sample := range r.Samples {
			all = append(all, render.Code{Caption: r.Condition.String(), Text: sample})
		}
	}
	if all == nil {
		return nil
	}
	return []render.Part{
		{Heading: "The first failure", TerminalOnly: true, Code: []render.Code{
			{Caption: all[0].Caption, Text: shorten(all[0].Text, 12)},
		}},
		{Heading: "The first failures in each condition", Code: all, Detail: true},
	}
}

var goPreamble = regexp.MustCompile(`\Apackage \w+\s+(import (\([^)]*\)|"[^"]*")\s+)?`)

// sources returns the variants, then what they share, without their imports.
func sources(subject lab.Subject) (code []render.Code) {
	rank := func(s lab.Source) int {
		n := len(spec.Variants)
		return (slices.Index(spec.Variants, spec.Variant(strings.TrimSuffix(s.Name, ".go"))) + n + 1) % (n + 1)
	}
	for _, s := range slices.SortedStableFunc(slices.Values(subject.Sources), func(a, b lab.Source) int { return rank(a) - rank(b) }) {
		code = append(code, render.Code{Caption: s.Name, Text: goPreamble.ReplaceAllString(s.Text, "")})
	}
	return code
}

func describeMachine(m loadgen.Machine) string {
	return fmt.Sprintf("%s, %s, %.0f GiB, %s/%s, %s",
		render.Count(m.UsableCPUs, "usable CPU"), m.CPU, float64(m.MemoryMiB)/1024, m.OS, m.Arch, m.Go)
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
		{Text: legend, TerminalOnly: true},
	}}
}

// Catalogue lists experiments.
func Catalogue(all []spec.Experiment) (d render.Document) {
	for _, e := range all {
		about := render.Part{Text: e.Question, List: []render.Item{
			{Tag: "layer", Text: string(e.Layer)}, {Tag: "recognise", Text: e.Recognise}, {Tag: "remedy", Text: e.Remedy},
		}}
		d.Sections = append(d.Sections, render.Section{Title: e.Name, Parts: []render.Part{about}})
	}
	return d
}
