package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Timeline is the part of a traced run that bears on a failure.
type Timeline struct {
	Goroutines []string // their names, in the order in which they first appear
	Moments    []Moment // in order of time
}

// Moment is one goroutine at one line.
type Moment struct {
	Goroutine int           // an index of Goroutines
	Time      time.Duration // since the first moment
	At        trial.Line
	Where     string // At, as it is shown
	Source    string // the text of that line
	Mark      Mark
	// Note says what happened there, if more than that the line was reached.
	Note string
	// Omitted counts the moments that were left out before this one.
	Omitted int
}

// Mark says what part a moment has in the failure.
type Mark string

// The marks. Most moments have none.
const (
	Held     Mark = "held"     // the goroutine starts to wait before the line
	Released Mark = "released" // it goes on
	Decisive Mark = "decisive" // what the failure needs: an overtaking, a timer or a choice
	Failed   Mark = "failed"   // the assertion
)

// timelines returns a passing and the failing run, around the lines that the plot has.
func (e Evidence) timelines(p plot) (passing, failing Timeline) {
	marked := slices.Clone(p.turns)
	for _, event := range e.Failing.Trace.Events {
		isHeld := func(t turn) bool { return t.mark == Held && t.Point == event.Point && t.Goroutine == event.Goroutine }
		if event.Kind == inject.HoldEnded && slices.ContainsFunc(p.turns, isHeld) {
			marked = append(marked, turn{Event: event, at: event.Time, mark: Released})
		}
	}
	points := map[int]bool{}
	if assertion, found := e.Points.AtLine(e.Failure.At.Path, e.Failure.At.Number); found {
		points[assertion], points[e.Points.All[assertion].Guard] = true, true
		for _, event := range slices.Backward(e.Failing.Trace.Events) {
			if event.Kind == inject.Reached && event.Point == assertion {
				marked = append(marked, turn{Event: event, at: event.Time, mark: Failed})
				break
			}
		}
	}
	for _, t := range marked {
		points[t.Point] = true
	}
	if e.Passing.OK() {
		passing = e.timeline(e.Passing.Trace, nil, points)
	}
	return passing, e.timeline(e.Failing.Trace, marked, points)
}

// timeline has the marked turns, and the events that are nearest to them or, without
// any, to some points.
func (e Evidence) timeline(trace inject.Trace, marked []turn, points map[int]bool) (t Timeline) {
	turns := slices.DeleteFunc(slices.Clone(marked), func(t turn) bool { return t.Point == inject.NoPoint && t.Caller == inject.NoPoint })
	for _, event := range trace.Events {
		isShown := event.Kind == inject.Reached && event.Goroutine != mainGoroutine && (points[event.Point] || !inject.IsSite(event.Point))
		if isShown && !slices.ContainsFunc(marked, func(t turn) bool { return t.Event == event }) {
			turns = append(turns, turn{Event: event, at: event.Time})
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.at, b.at) })
	kept := nearest(len(turns), func(i int) bool { return turns[i].mark != "" || marked == nil && points[turns[i].Point] })
	var shown []turn
	for _, i := range kept {
		shown = append(shown, turns[i])
	}
	names := e.namesOfGoroutines(trace, shown)
	for n, turn := range shown {
		if !slices.Contains(t.Goroutines, names[turn.Goroutine]) {
			t.Goroutines = append(t.Goroutines, names[turn.Goroutine])
		}
		m := Moment{Goroutine: slices.Index(t.Goroutines, names[turn.Goroutine]), Time: turn.at - shown[0].at, Mark: turn.mark, Omitted: kept[n]}
		if n > 0 {
			m.Omitted -= kept[n-1] + 1
		}
		if turn.mark == Decisive {
			m.Note = strings.TrimRight(strings.TrimSuffix(turn.what, " at"), ",")
		}
		if turn.Point == inject.NoPoint {
			turn.Point = turn.Caller
		}
		point := e.Points.At(turn.Point)
		m.At, m.Where, m.Source = lineOf(point), point.Where(), point.Statement
		t.Moments = append(t.Moments, m)
	}
	return t
}

// nearest returns, in order, the few of n moments that are closest to one that matters.
func nearest(n int, matters func(int) bool) []int {
	const most = 24
	distance, all := make([]int, n), make([]int, n)
	for i, since := 0, n; i < n; i, since = i+1, since+1 {
		if matters(i) {
			since = 0
		}
		distance[i], all[i] = since, i
	}
	for i := n - 2; i >= 0; i-- {
		distance[i] = min(distance[i], distance[i+1]+1)
	}
	slices.SortStableFunc(all, func(a, b int) int { return distance[a] - distance[b] })
	return slices.Sorted(slices.Values(all[:min(n, most)]))
}
