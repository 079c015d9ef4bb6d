package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/workshop"
)

// Progress shows where a learner is. The desk is nil outside a workshop folder.
func Progress(desk *workshop.Desk) Document {
	table := &Table{Header: []string{"exercise", "about", "state"}, Numeric: 3}
	for _, e := range workshop.Exercises() {
		state := "open"
		if desk != nil && desk.IsSolved(e) {
			state = "solved"
		}
		table.add(e.Name, e.Title, state)
	}
	return Document{Sections: []Section{{Parts: []Part{{Table: table}, nextStep(desk)}}}}
}

func nextStep(desk *workshop.Desk) Part {
	if desk == nil {
		return Part{Heading: "Start with", List: []Item{{Tag: "run", Text: "flakelab workshop init DIR"}}}
	}
	open := slices.DeleteFunc(workshop.Exercises(), desk.IsSolved)
	if len(open) == 0 {
		return text("Every exercise is solved. Try flakelab hunt on a test of your own.")
	}
	number := strings.TrimLeft(open[0].Name[:2], "0")
	return Part{Heading: "Next", List: []Item{
		{Tag: "read", Text: "flakelab workshop lesson " + number},
		{Tag: "fix", Text: open[0].Name + ", starting from its README.md"},
		{Tag: "prove", Text: "flakelab workshop check " + number},
		{Tag: "stuck?", Text: "flakelab workshop hint " + number},
	}}
}

// Judgements shows what a check came to.
func Judgements(desk *workshop.Desk, all []workshop.Judgement) (d Document) {
	for _, j := range all {
		if j.Solved {
			d.Sections = append(d.Sections, Section{Title: j.Exercise + ": solved", Parts: []Part{{Text: j.Reason}}})
			continue
		}
		part := Part{Text: j.Reason}
		if j.Output != "" {
			part.Code = []Code{{Text: shorten(j.Output, failureLines)}}
		}
		d.Sections = append(d.Sections, Section{Title: j.Exercise + ": not solved", Parts: []Part{part, text("For a hint: flakelab workshop hint %s", j.Exercise)}})
		return d
	}
	d.Sections = append(d.Sections, Section{Parts: []Part{nextStep(desk)}})
	return d
}

// Hint shows one of an exercise's hints.
func Hint(e workshop.Exercise, index int) Document {
	hint := fmt.Sprintf("Hint %d of %d for %s: %s", index+1, len(e.Hints), e.Name, e.Hints[index])
	if index == len(e.Hints)-1 {
		hint += " (Ask again for the solution.)"
	}
	return Document{Sections: []Section{{Parts: []Part{{Text: hint}}}}}
}
