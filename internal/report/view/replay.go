package view

import (
	"fmt"

	"github.com/flakelab/flakelab/internal/hunt/verify"
	"github.com/flakelab/flakelab/internal/report/render"
)

// Replay is the report of running a recipe.
func Replay(r *verify.Replayed) render.Document {
	title := fmt.Sprintf("%s: failed %d of %s", r.Test, r.Failures, render.Count(r.Runs, "run"))
	return render.Document{Sections: []render.Section{replaySection(r, title, nil)}}
}

func replaySection(r *verify.Replayed, title string, list items) render.Section {
	list.add("condition", r.Condition)
	if r.OtherFailures > 0 {
		list.add("other", render.Count(r.OtherFailures, "run")+" failed in another way than the recipe's")
	}
	for _, doubt := range r.Doubts {
		list.add("doubt", doubt)
	}
	section := render.Section{Title: title, Parts: []render.Part{{List: append(list, noteList(r.Notes).List...)}}}
	for _, failure := range []string{r.Failure, r.OtherFailure} {
		if failure != "" {
			section.Add(render.Part{Code: []render.Code{{Text: shorten(failure, 2*failureLines)}}})
		}
	}
	return section
}
