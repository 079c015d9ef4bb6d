package view

import (
	"fmt"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/search"
	"github.com/flakelab/flakelab/internal/report/render"
)

// outputLines keeps a talkative test from making the page huge. The output file has the rest.
const outputLines = 400

const findingTerms = `To make a test fail, flakelab changes how it runs. A stall or a hold, for example, keeps one goroutine waiting ` +
	`before one statement, as a busy machine can. "Fails 20/20" means that 20 of 20 fresh runs failed under such a condition, ` +
	`and "control" counts the failures without it.`

const riskTerms = `The risk is "seen" if the test has failed with no goroutine held up, "likely" if it takes a delay ` +
	`of less than %v, and "remote" if it takes a longer one.`

// HuntPage is the report of a hunt for a browser: an overview, and then each finding with its runs.
func HuntPage(r *search.Result, goFlags []string) render.Document {
	const firstFinding = 2 // after the overview and the coverage
	sections := []render.Section{overview(r, firstFinding)}
	if len(r.Tests) > 0 || len(r.Findings) > 0 {
		sections = append(sections, coverageSection(r))
	}
	for i, f := range r.Findings {
		section := render.Section{Title: numbered(i, findingTitle(f))}
		section.Add(render.Part{List: findingFacts(f, r, goFlags), AsFacts: true})
		section.Add(failureOutput(f)...)
		section.Add(comparedRuns(f))
		sections = append(sections, section)
	}
	return render.Document{Title: huntTitle(r), Sections: sections}
}

// numbered uses a no-break space, so that a long name does not leave its number alone on a line.
func numbered(index int, name string) string { return fmt.Sprintf("%d.\u00a0%s", index+1, name) }

func huntTitle(r *search.Result) string {
	title := "Hunt for flaky tests: nothing found"
	if len(r.Findings) > 0 {
		title = "Hunt for flaky tests: " + render.Count(len(r.Findings), "finding")
	}
	switch {
	case r.Interrupted:
		return title + " (interrupted)"
	case len(r.Findings) == 0 && r.Count(search.Partial, search.NotRun) > 0:
		return title + " (unfinished)"
	default:
		return title
	}
}

// overview ranks the findings, whose sections start at the index firstFinding.
func overview(r *search.Result, firstFinding int) (section render.Section) {
	switch {
	case r.Interrupted && len(r.Tests) == 0:
		section.Add(render.Text("The hunt was interrupted before any test had run."))
	case r.Interrupted:
		section.Add(render.Text("The hunt was interrupted. This is what it had found until then."))
	case len(r.Findings) == 0 && len(r.Tests) > 0:
		section.Add(render.Text("Finding nothing is no proof. This is what the hunt covered."))
	}
	if len(r.Findings) == 0 {
		return section
	}
	index := &render.Table{Header: []string{"test", "cause", "risk", "fails", "where"}}
	index.Numeric = len(index.Header)
	for i, f := range r.Findings {
		index.Add(numbered(i, nameAndOthers(f)), f.Cause, riskAndExcuse(f), f.With, f.Where)
		index.Links = append(index.Links, firstFinding+i)
	}
	section.Add(render.Part{Text: "Each finding is one way in which a test fails. The likeliest comes first.", Table: index})
	section.Add(render.Part{Text: findingTerms}, render.Text(riskTerms, r.RemoteFrom))
	return section
}

func coverageSection(r *search.Result) render.Section {
	section := render.Section{Title: "What was covered"}
	list := items(testsIn(r, search.Found, search.Searched, search.Skipped, search.Partial, search.NotRun))
	list = append(list, noteList(r.Notes).List...)
	list.add("tried", describeTried(r))
	section.Add(render.Part{Text: describeCoverage(r), List: list, AsFacts: true})
	if r.Unexplained > 0 {
		section.Add(render.Part{Text: nothingFound(r) + " " + describeBound(r)})
	}
	return section
}

// describeTried takes the place of a table, which would push the findings a screen down.
func describeTried(r *search.Result) string {
	var kinds []string
	for _, t := range r.Tried {
		kinds = append(kinds, t.What+" ("+render.Count(t.Runs, "run")+")")
	}
	return strings.Join(kinds, ", ")
}

// failureOutput has the excerpt, and under it, folded, what else the test printed.
func failureOutput(f *diagnose.Finding) []render.Part {
	parts := []render.Part{{Heading: "What the test printed", Code: []render.Code{{Text: f.Failure}}}}
	if whole := strings.TrimSpace(f.Failed.Text); whole != "" && whole != strings.TrimSpace(f.Failure) {
		more := render.Code{Caption: "More of its output", Text: shorten(f.Failed.Text, outputLines), Folded: true}
		parts = append(parts, render.Part{Code: []render.Code{more}})
	}
	return parts
}
