package view

import (
	"fmt"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt"
	"github.com/flakelab/flakelab/internal/report/render"
)

// Suite is the report of running several recipes: a line for each, the reasons of
// those that did not pass, and a summary.
func Suite(s *hunt.Suite) render.Document {
	var lines items
	var reasons []render.Part
	width := 0
	for _, entry := range s.Recipes {
		width = max(width, len(failedRuns(entry)))
	}
	for _, entry := range s.Recipes {
		lines.addVerbatim(string(entry.Status), fmt.Sprintf("%*s  %s", width, failedRuns(entry), entry.Path))
		if entry.Status != hunt.Passed && entry.Status != hunt.NotRun {
			reasons = append(reasons, reasonOf(entry))
		}
	}
	section := render.Section{Parts: reasons}
	section.Add(render.Part{List: lines}, noteList(s.Notes), render.Part{Text: suiteSummary(s)})
	return render.Document{Sections: []render.Section{section}}
}

func failedRuns(entry *hunt.Entry) string {
	if entry.Runs == 0 {
		return "-"
	}
	return fmt.Sprintf("%d/%d", entry.Failures+entry.OtherFailures, entry.Runs)
}

func reasonOf(entry *hunt.Entry) render.Part {
	var list items
	if entry.OtherFailures > 0 {
		list.add("other", render.Count(entry.OtherFailures, "run")+" failed in another way than the recipe's")
	}
	for _, doubt := range entry.Doubts {
		list.add("doubt", doubt)
	}
	part := render.Part{Heading: entry.Path, List: list}
	for _, text := range []string{entry.Failure, entry.OtherFailure, entry.Error} {
		if text != "" {
			part.Code = append(part.Code, render.Code{Text: shorten(text, failureLines)})
		}
	}
	return part
}

func suiteSummary(s *hunt.Suite) string {
	counts := []string{fmt.Sprintf("%d passed", s.With(hunt.Passed))}
	for _, kind := range []struct {
		status hunt.Status
		words  string
	}{{hunt.Failed, "failed"}, {hunt.Stale, "stale (no longer applying)"}, {hunt.Broken, "could not be read or built"}, {hunt.NotRun, "not run"}} {
		if count := s.With(kind.status); count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, kind.words))
		}
	}
	return fmt.Sprintf("%s, %s: %s.", render.Count(len(s.Recipes), "recipe"), render.Count(s.Runs, "run"), strings.Join(counts, ", "))
}
