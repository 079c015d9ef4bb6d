package view

import (
	"fmt"
	"strings"

	"github.com/flakelab/flakelab/internal/gate"
	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/report/render"
)

// Gate is the report of a CI job. Each attempt's output is cut to so many lines.
func Gate(r *gate.Result, lines int) render.Document {
	d := render.Document{Title: "flakelab test"}
	var quarantined render.Part
	for _, t := range r.Tests {
		switch t.Verdict {
		case gate.Failed, gate.Flaky:
			d.Sections = append(d.Sections, troubleSection(t, lines))
		case gate.Quarantined:
			quarantined.Heading = "In quarantine, and not run"
			quarantined.List = append(quarantined.List, render.Item{
				Text: fmt.Sprintf("%s (%s): %s", t.Test, t.Where, t.Why),
			})
		case gate.Passed, gate.Skipped:
		}
	}
	var remarks render.Part
	for _, note := range r.Notes {
		remarks.List = append(remarks.List, render.Item{Tag: "note", Text: note})
	}
	for _, problem := range r.Problems {
		remarks.List = append(remarks.List, render.Item{Tag: "problem", Text: problem})
	}
	d.Sections = append(d.Sections, render.Section{Parts: []render.Part{quarantined, remarks, {Text: gateSummary(r)}}})
	return d
}

func gateSummary(r *gate.Result) string {
	var counts []string
	for _, v := range []gate.Verdict{gate.Passed, gate.Failed, gate.Flaky, gate.Skipped, gate.Quarantined} {
		if n := r.Count(v); n > 0 || v == gate.Passed {
			counts = append(counts, fmt.Sprintf("%d %s", n, v))
		}
	}
	word := map[bool]string{true: "PASS", false: "FAIL"}[r.Green]
	return fmt.Sprintf("%s: %s; %s retried; %.1f s",
		word, strings.Join(counts, ", "), render.Count(r.Retried, "attempt"), r.Seconds)
}

func troubleTitle(t *gate.Test) string {
	if t.Allowed {
		return t.Test + ": flaky, allowed"
	}
	return t.Test + ": " + string(t.Verdict)
}

func troubleSection(t *gate.Test, lines int) render.Section {
	about := render.Part{List: []render.Item{{Tag: "package", Text: t.Package, Verbatim: true}}}
	if t.Why != "" {
		about.List = append(about.List, render.Item{Tag: "why", Text: t.Why})
	}
	if t.Hunt != nil {
		about.List = append(about.List, render.Item{Tag: "hunt", Text: render.CommandLine(t.Hunt...), Verbatim: true})
	}
	section := render.Section{Title: troubleTitle(t), Parts: []render.Part{about}}
	for i, a := range t.History {
		past := map[string]string{gotest.Pass: "passed", gotest.Fail: "failed", gotest.Skip: "was skipped"}[a.Result]
		if a.Alone {
			past += ", without the package's other tests"
		} else if a.Company {
			past += ", when it ran again beside another test's retry"
		}
		part := render.Text("Attempt %d %s (%.2f s).", i+1, past, a.Seconds)
		if i > 0 && a.Output != "" && a.Output == t.History[i-1].Output {
			part.Text += " It printed the same."
		} else if a.Output != "" {
			part.Code = []render.Code{{Text: shorten(a.Output, lines)}}
		}
		section.Add(part)
	}
	return section
}
