package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/history"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/stats"
)

// The numbers of tests that the terminal and the page show.
const terminalTests, pageTests = 20, 2000

// History is the report of what CI has saved.
func History(r *history.Result) render.Document {
	troubled := slices.DeleteFunc(slices.Clone(r.Tests), func(t *history.Test) bool { return t.Trouble == nil || t.Red+t.Retried == 0 })
	d := render.Document{
		Title:    "Test history",
		Sections: []render.Section{{Parts: []render.Part{{Text: historyHeadline(r)}}}},
	}
	if len(troubled) > 0 {
		top := troubled[:min(len(troubled), terminalTests)]
		ranking := render.Section{Title: "By red builds", Parts: []render.Part{
			{Table: rankingTable(top), TerminalOnly: true}, {Table: rankingTable(troubled[:min(len(troubled), pageTests)]), Detail: true},
			{Text: "red: runs that the test ended red. retried: runs in which a retry turned it green. The rate is per attempt, and a flaky test's leaves out stretches when it was broken."},
		}}
		if more := len(troubled) - len(top); more > 0 {
			ranking.Add(render.Part{
				Text:         fmt.Sprintf("%d more have failed; --json and --html list them.", more),
				TerminalOnly: true,
			})
		}
		d.Sections = append(d.Sections, ranking, suggestions(troubled), signatures(troubled))
	}
	d.Sections = append(d.Sections, timelines(r.Tests), render.Section{Parts: []render.Part{{List: historyNotes(r)}}})
	d.Sections = slices.DeleteFunc(d.Sections, func(s render.Section) bool { return s.Parts == nil })
	return d
}

func historyHeadline(r *history.Result) string {
	verdicts := map[string]int{}
	for _, t := range r.Tests {
		verdicts[t.Verdict]++
	}
	headline := fmt.Sprintf("%s in %s: %d passed, %d failed, %d flaky, %d skipped.",
		render.Count(len(r.Tests), "test"), render.Count(r.Runs, "run"),
		verdicts["passed"], verdicts["failed"], verdicts["flaky"], verdicts["skipped"]+verdicts["quarantined"])
	if verdicts["flaky"] > 0 && r.Runs > 1 {
		headline += fmt.Sprintf(" The chance that a build is red from flakes alone is about %s, and %s if a pass on retry counts as red, supposing that tests fail independently.",
			stats.Percent(r.RedFromFlakes), stats.Percent(r.FlakeInBuild))
	}
	return headline
}

func fullName(t *history.Test) string {
	return strings.TrimPrefix(t.Package[strings.LastIndexByte(t.Package, '/')+1:]+" "+t.Test, " ")
}

func rankingTable(tests []*history.Test) *render.Table {
	table := &render.Table{Header: []string{"test", "pattern", "red", "retried", "rate", "95% interval"}, Numeric: 2}
	for _, t := range tests {
		pattern := string(t.Pattern)
		if t.Trend != "" {
			pattern += ", getting " + t.Trend
		}
		if t.Job != "" {
			pattern += " in " + t.Job
		}
		table.Add(fullName(t), pattern, t.Red, t.Retried, stats.Percent(t.Rate), t.Interval)
	}
	return table
}

func suggestions(tests []*history.Test) render.Section {
	var items []render.Item
	for _, t := range tests {
		switch t.Suggest {
		case "quarantine":
			items = append(items, render.Item{
				Tag:  t.Suggest,
				Text: fmt.Sprintf("%s: it has flaked in several runs, at %s", fullName(t), stats.Percent(t.Rate)),
			})
		case "release":
			items = append(items, render.Item{
				Tag: t.Suggest,
				Text: fmt.Sprintf("%s: %d passes since it last failed, which its old rate would hardly give",
					fullName(t), t.CleanSince),
			})
		}
	}
	return topList("Suggestions", items)
}

// signatures groups across tests, since one cause often fails several.
func signatures(tests []*history.Test) render.Section {
	runs, names := map[string]int{}, map[string][]string{}
	for _, t := range tests {
		for _, s := range t.Signatures {
			runs[s.Text], names[s.Text] = runs[s.Text]+s.Runs, append(names[s.Text], t.Test)
		}
	}
	var items []render.Item
	for _, text := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(runs))), func(a, b string) int { return runs[b] - runs[a] }) {
		in := names[text][0]
		if others := len(names[text]) - 1; others > 0 {
			in += " and " + render.Count(others, "other")
		}
		items = append(items, render.Item{Tag: fmt.Sprintf("%d×", runs[text]), Text: fmt.Sprintf("in %s: %s", in, text)})
	}
	return topList("Failures by signature", items)
}

func topList(title string, items []render.Item) render.Section {
	if items == nil {
		return render.Section{}
	}
	return render.Section{Title: title, Parts: []render.Part{
		{List: items[:min(len(items), terminalTests)], TerminalOnly: true}, {List: items[:min(len(items), pageTests)], Detail: true},
	}}
}

func timelines(tests []*history.Test) render.Section {
	part := render.Part{Detail: true, Text: "Oldest run first. X failed, ~ passed on retry, . passed, _ was not run. " +
		"Where a mark stands for several runs, it is the worst of them."}
	if len(tests) > pageTests {
		part.Text += fmt.Sprintf(" These are the first %d tests of the ranking; --json has all.", pageTests)
	}
	for _, t := range tests[:min(len(tests), pageTests)] {
		part.Code = append(part.Code, render.Code{Caption: fullName(t) + ": " + t.Verdict, Text: t.Timeline})
	}
	return render.Section{Title: "Timelines", Parts: []render.Part{part}}
}

func historyNotes(r *history.Result) (items []render.Item) {
	for _, pkg := range slices.Sorted(maps.Keys(r.FailedPackages)) {
		items = append(items, render.Item{
			Tag: "package",
			Text: fmt.Sprintf("%s failed to build, or outside any test, in %s.",
				pkg, render.Count(r.FailedPackages[pkg], "run")),
		})
	}
	if r.Cached > 0 {
		items = append(items, render.Item{
			Tag:  "cached",
			Text: render.Count(r.Cached, "result") + " came from go test's cache, and did not count.",
		})
	}
	if r.Ignored > 0 {
		items = append(items, render.Item{Tag: "ignored", Text: render.Count(r.Ignored, "other file") + " held no report."})
	}
	for _, note := range r.Notes {
		items = append(items, render.Item{Tag: "note", Text: note})
	}
	for _, path := range r.CutOff {
		items = append(items, render.Item{Tag: "cut off", Text: path + " ends early; what is whole in it counts."})
	}
	for _, problem := range r.Unreadable {
		items = append(items, render.Item{Tag: "unreadable", Text: problem})
	}
	return items
}
