package view

import (
	"fmt"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/stats"
)

const failureLines = 8

// Hunt is the report of a hunt. The go test flags are repeated in its commands.
func Hunt(r *hunt.Result, goFlags []string) render.Document {
	var closing render.Section
	if r.Unexplained > 0 {
		closing.Add(nothingFound(r)...)
	}
	closing.Add(huntNotes(r))
	return render.Document{Sections: append(findingSections(r, goFlags), closing)}
}

func huntNotes(r *hunt.Result) (notes render.Part) {
	for _, note := range r.Notes {
		notes.List = append(notes.List, render.Item{Tag: "note", Text: note})
	}
	return notes
}

func findingSections(r *hunt.Result, goFlags []string) (sections []render.Section) {
	for _, f := range r.Findings {
		sections = append(sections, findingSection(f, goFlags))
	}
	return sections
}

func findingSection(f *hunt.Finding, goFlags []string) render.Section {
	var items []render.Item
	add := func(tag, text string, verbatim bool) {
		if text != "" {
			items = append(items, render.Item{Tag: tag, Text: text, Verbatim: verbatim})
		}
	}
	add("package", f.Package, true)
	add("where", f.Where+"\n"+f.Source, true)
	if f.Margin > 0 && f.Margin <= hunt.Duration(hunt.ShortestStall) {
		add("margin", fmt.Sprintf("even the shortest stall here, %v, breaks it", f.Margin), false)
	} else if f.Margin > 0 {
		add("margin", fmt.Sprintf("a stall of %v here breaks it", f.Margin), false)
	}
	if f.With.Runs > 0 {
		add("fails", fmt.Sprintf("%v: %s", f.With, f.Condition), false)
	} else {
		add("seen", f.Condition, false)
	}
	if f.Control != "" {
		add("control", fmt.Sprintf("%v: %s", f.Without, f.Control), false)
	}
	add("passes log", strings.Join(f.OnlyInPassing, "\n"), true)
	add("failures log", strings.Join(f.OnlyInFailing, "\n"), true)
	add("remedy", f.Remedy, false)
	add("found", fmt.Sprintf("after %.2f s", f.FoundAfter), false)
	add("output", f.Output, true)
	replay := []string{"flakelab", "replay", f.Recipe}
	if len(goFlags) > 0 {
		replay = append(append(replay, "--"), goFlags...)
	}
	add("replay", render.CommandLine(replay...), true)
	return render.Section{Title: f.Test + ": " + string(f.Cause), Parts: []render.Part{{List: items}, {Code: []render.Code{{Text: shorten(f.Failure, failureLines)}}}}}
}

func nothingFound(r *hunt.Result) []render.Part {
	tried := &render.Table{Header: []string{"tried", "runs"}, Numeric: 1}
	for _, t := range r.Tried {
		tried.Add(t.What, t.Runs)
	}
	delays := fmt.Sprintf("Stalls of up to %v were tried at all the likely ones among the %s reached.", r.MaxStall, render.Count(r.Points, "point"))
	if !r.Swept {
		delays = fmt.Sprintf("Stalls of up to %v were not tried at every likely point; a larger --budget, or a narrower --run, would go further.", r.MaxStall)
	}
	return []render.Part{
		{Text: fmt.Sprintf("Nothing found in %s after %.0f s (seed %d).", render.Count(r.Unexplained, "test"), r.Seconds, r.Seed), Table: tried},
		render.Text("At least %s passed, which puts the failure rate on this machine below %s (95%% confidence, if runs are independent). %s",
			render.Count(r.CleanRuns, "undisturbed run"), stats.Percent(r.High), delays),
	}
}

// Replay is the report of running a recipe.
func Replay(r *hunt.Replayed) render.Document {
	return render.Document{Sections: []render.Section{replaySection(r, fmt.Sprintf("%s: failed %d of %s", r.Test, r.Failures, render.Count(r.Runs, "run")))}}
}

func replaySection(r *hunt.Replayed, title string, items ...render.Item) render.Section {
	if r.Condition != "" {
		items = append(items, render.Item{Tag: "condition", Text: r.Condition})
	}
	for _, doubt := range r.Doubts {
		items = append(items, render.Item{Tag: "doubt", Text: doubt})
	}
	section := render.Section{Title: title, Parts: []render.Part{{List: items}}}
	if r.Failure != "" {
		section.Add(render.Part{Code: []render.Code{{Text: shorten(r.Failure, 2*failureLines)}}})
	}
	return section
}

// Verify is the report of checking a fix.
func Verify(v *hunt.Verified, against string, goFlags []string) render.Document {
	items := []render.Item{{Tag: "runs", Text: fmt.Sprintf("%d failed of %d; %d were planned", v.Failures, v.Runs, v.Planned)}}
	if v.Against != nil {
		items = append(items, render.Item{Tag: "old code", Text: fmt.Sprintf("%d failed of %d at %s, run in turn with the new", v.Against.Failures, v.Against.Runs, against)})
	}
	if v.Verdict == hunt.Proven {
		items = append(items, render.Item{Tag: "bound", Text: fmt.Sprintf("the failure rate is below %s (95%% confidence), on this machine and under this condition only", stats.Percent(v.High))})
	}
	var found render.Document
	if v.Hunt != nil {
		items = append(items, render.Item{Tag: "new hunt", Text: huntedAgain(v.Hunt)})
		found = render.Document{Sections: append(findingSections(v.Hunt, goFlags), render.Section{Parts: []render.Part{huntNotes(v.Hunt)}})}
	}
	return render.Document{Sections: append([]render.Section{replaySection(&v.Replayed, v.Test+": "+string(v.Verdict), items...)}, found.Sections...)}
}

func huntedAgain(r *hunt.Result) string {
	if len(r.Findings) > 0 {
		return "found the failure below; a fix can move a bug, or only widen a sleep"
	}
	runs := 0
	for _, t := range r.Tried {
		runs += t.Runs
	}
	return fmt.Sprintf("found nothing in %s; a sleep or time-out longer than its stalls, %v, is not ruled out", render.Count(runs, "run"), r.MaxStall)
}
