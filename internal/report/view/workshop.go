package view

import (
	"fmt"
	"slices"

	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/workshop"
)

// judgedOutputLines is how much of a failing exercise's output is shown.
const judgedOutputLines = 8

// Progress shows where a learner is. The desk is nil outside a workshop folder.
func Progress(desk *workshop.Desk) render.Document {
	table := &render.Table{Header: []string{"exercise", "about", "state"}, Numeric: 3}
	for _, e := range workshop.Exercises() {
		state := "open"
		switch {
		case desk == nil:
		case desk.Lacks(e):
			state = "missing"
		case desk.IsSolved(e):
			state = "solved"
		}
		table.Add(e.Name, e.Title, state)
	}
	return render.Document{Sections: []render.Section{{Parts: []render.Part{{Table: table}, nextStep(desk)}}}}
}

func nextStep(desk *workshop.Desk) render.Part {
	if desk == nil {
		return render.Part{Heading: "Start with", List: []render.Item{{Tag: "run", Text: "flakelab workshop init DIR"}}}
	}
	open := desk.Unsolved()
	if len(open) == 0 && slices.ContainsFunc(workshop.Exercises(), desk.Lacks) {
		return render.Part{
			Text: "Every exercise in this folder is solved, but there are more. This adds them, and changes none of your files:",
			List: []render.Item{{Tag: "run", Text: render.CommandLine("flakelab", "workshop", "init", desk.Dir), Verbatim: true}},
		}
	} else if len(open) == 0 {
		return render.Text("Every exercise is solved. Try flakelab hunt on a test of your own.")
	}
	var steps []render.Item
	if len(desk.Solved) == 0 {
		steps = append(steps, render.Item{Tag: "first", Text: "flakelab workshop lesson 0"})
	}
	number := workshop.ShortNumber(open[0].Name)
	return render.Part{Heading: "Next", List: append(steps, []render.Item{
		{Tag: "read", Text: "flakelab workshop lesson " + number},
		{Tag: "fix", Text: open[0].Name + ", starting from its README.md"},
		{Tag: "prove", Text: "flakelab workshop check " + number},
		{Tag: "stuck?", Text: "flakelab workshop hint " + number},
	}...)}
}

// Judgements shows what a check came to.
func Judgements(desk *workshop.Desk, all []workshop.Judgement) (d render.Document) {
	for _, j := range all {
		if j.Solved {
			d.Sections = append(d.Sections, render.Section{
				Title: j.Exercise + ": solved",
				Parts: []render.Part{{Text: j.Reason}},
			})
			continue
		}
		part := render.Part{Text: j.Reason}
		if j.Output != "" {
			part.Code = []render.Code{{Text: shorten(j.Output, judgedOutputLines)}}
		}
		d.Sections = append(d.Sections, render.Section{
			Title: j.Exercise + ": not solved",
			Parts: []render.Part{part, render.Text("For a hint: flakelab workshop hint %s", j.Exercise)},
		})
		return d
	}
	d.Sections = append(d.Sections, render.Section{Parts: []render.Part{nextStep(desk)}})
	return d
}

// Hint shows one of an exercise's hints.
func Hint(e workshop.Exercise, index int) render.Document {
	hint := fmt.Sprintf("Hint %d of %d for %s: %s", index+1, len(e.Hints), e.Name, e.Hints[index])
	if index == len(e.Hints)-1 {
		hint += " (Ask again for the solution.)"
	}
	return render.Document{Sections: []render.Section{{Parts: []render.Part{{Text: hint}}}}}
}
