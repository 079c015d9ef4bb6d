package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/report/render"
)

// markStyles says how each mark is shown. The hint points out the same line in the passing run.
var markStyles = map[diagnose.Mark]struct {
	kind        render.EventKind
	label, hint string
}{
	diagnose.Held:     {render.StartsWaiting, "held before this line", "held in the failing run"},
	diagnose.Released: {render.StopsWaiting, "released", ""},
	diagnose.Decisive: {render.Decisive, "decisive", "★ decisive in the failing run"},
	diagnose.Failed:   {render.Failure, "fails here", "✕ fails in the failing run"},
}

// comparedRuns shows whichever of a finding's two runs were traced.
func comparedRuns(f *diagnose.Finding) render.Part {
	hasPassing, hasFailing := len(f.Passing.Moments) > 0, len(f.Failing.Moments) > 0
	part := render.Part{Comparison: &render.Comparison{}}
	switch {
	case hasPassing && hasFailing:
		part.Heading, part.Text = "A passing and a failing run", howToRead(f)
	case hasFailing:
		part.Heading, part.Text = "A failing run", "There is no trace of a passing run. "+howToRead(f)
	case hasPassing:
		part.Heading, part.Text = "A passing run", "There is no trace of a failing run. "+howToRead(f)
	default:
		return render.Text("There is no trace of a passing or a failing run to show.")
	}
	c := part.Comparison
	if hasPassing {
		c.Runs = append(c.Runs, render.Run{Title: "✓ Passing run", Events: eventsOf(f.Passing, addLanes(c, f.Passing))})
	}
	if hasFailing {
		c.Runs = append(c.Runs, render.Run{Title: "✕ Failing run", Events: eventsOf(f.Failing, addLanes(c, f.Failing))})
	}
	if hasPassing && hasFailing {
		addHints(c.Runs[0].Events, c.Runs[1].Events, f.Failing)
	}
	return part
}

// howToRead explains only the marks that the runs have.
func howToRead(f *diagnose.Finding) string {
	moments := slices.Concat(f.Passing.Moments, f.Failing.Moments)
	hasMark := func(mark diagnose.Mark) bool {
		return slices.ContainsFunc(moments, func(m diagnose.Moment) bool { return m.Mark == mark })
	}
	text := "Time flows downward, not to scale. Each goroutine has a lane and a letter, and a dot shows it reaching the line of source beside it."
	if hasMark(diagnose.Held) {
		text += " A lane is striped while flakelab keeps that goroutine waiting."
	}
	if hasMark(diagnose.Decisive) {
		text += " A star marks what the failure needs."
	}
	return text
}

// addLanes returns the lane of each goroutine of a run. A name that another run has
// brought keeps its lane, but goroutines of one run never share one, even under one name.
func addLanes(c *render.Comparison, t diagnose.Timeline) (lanes []int) {
	for _, name := range t.Goroutines {
		lane := freeLane(c.Lanes, name, lanes)
		if lane == len(c.Lanes) {
			c.Lanes = append(c.Lanes, name)
		}
		lanes = append(lanes, lane)
	}
	return lanes
}

// freeLane returns the first lane of a name that is not taken, or else the one after the last.
func freeLane(names []string, name string, taken []int) int {
	for lane := range names {
		if names[lane] == name && !slices.Contains(taken, lane) {
			return lane
		}
	}
	return len(names)
}

func eventsOf(t diagnose.Timeline, lanes []int) (events []render.Event) {
	heldSince := map[int]time.Duration{}
	for _, m := range t.Moments {
		style := markStyles[m.Mark]
		e := render.Event{
			Lane: lanes[m.Goroutine], Time: traceTime(m.Time), Where: m.Where, Source: m.Source, Note: m.Note,
			Kind: style.kind, Label: style.label,
		}
		if m.Omitted > 0 {
			e.Gap = render.Count(m.Omitted, "moment") + " left out"
		}
		if since, isHeld := heldSince[m.Goroutine]; isHeld && m.Mark == diagnose.Released {
			e.Label += " after " + traceTime(m.Time-since)
			delete(heldSince, m.Goroutine)
		}
		if m.Mark == diagnose.Held {
			heldSince[m.Goroutine] = m.Time
		}
		events = append(events, e)
	}
	return events
}

// addHints points out where the passing run reaches the lines that are marked in
// the failing one, since their order is what the reader has to compare.
func addHints(passing, failing []render.Event, marked diagnose.Timeline) {
	for i, counterpart := range failing {
		hint := markStyles[marked.Moments[i].Mark].hint
		for j, e := range passing {
			isSameLine := e.Lane == counterpart.Lane && e.Where == counterpart.Where && e.Where != ""
			if isSameLine && e.Label == "" && e.Hint == "" {
				passing[j].Hint = hint
			}
		}
	}
}

// traceTime keeps to one unit, so that a jump in a column of times catches the eye.
func traceTime(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }
