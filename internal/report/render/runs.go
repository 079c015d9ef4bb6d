package render

import (
	"slices"
	"strconv"
)

// Comparison shows runs side by side. Time flows downward, and a lane has the same
// place, letter and colour in every run.
type Comparison struct {
	Lanes []string // their names
	Runs  []Run
}

// Run is a sequence of events.
type Run struct {
	Title  string
	Events []Event
}

// Event is something that happens in one lane.
type Event struct {
	Lane                      int // an index of Comparison.Lanes
	Time, Where, Source, Note string
	Kind                      EventKind
	// Label stands out in front of the note. Hint is a quieter one.
	Label, Hint string
	// Gap, if set, says what was left out before the event.
	Gap string
}

// EventKind is how an event is drawn. Most events have none.
type EventKind string

// The kinds of event.
const (
	StartsWaiting EventKind = "held" // until the next event in its lane
	StopsWaiting  EventKind = "released"
	Decisive      EventKind = "decisive"
	Failure       EventKind = "failed"
)

// A drawnRun is a grid with a column for each lane, which the template only has to print.
type drawnRun struct {
	Title string
	// Heads names the lanes, one in each row.
	Heads []drawnHead
	Rows  []drawnRow
}

type drawnHead struct {
	Name     string
	IsAbsent bool // the lane has no event in this run
	Cells    []laneCell
}

type drawnRow struct {
	Event
	Colour   int
	GapCells []laneCell
	Cells    []laneCell
}

// A laneCell is one lane in one row. Its line has a part above the row's dot and a
// part below.
type laneCell struct {
	Colour       int
	Letter       string // set if the dot is in this lane
	Above, Below stroke
}

// A stroke is a class in runs.css.
type stroke string

const (
	noLine      stroke = "none"
	runningLine stroke = "running"
	waitingLine stroke = "waiting"
)

func (c Comparison) draw() (drawn []drawnRun) {
	for _, run := range c.Runs {
		strokes := slices.Repeat([]stroke{noLine}, len(c.Lanes))
		heads := run.drawHeads(c.Lanes, strokes)
		drawn = append(drawn, drawnRun{Title: run.Title, Heads: heads, Rows: run.drawEvents(strokes)})
	}
	return drawn
}

// drawHeads starts a line, in strokes, for each lane that the run uses.
func (r Run) drawHeads(names []string, strokes []stroke) (heads []drawnHead) {
	for lane, name := range names {
		isUsed := slices.ContainsFunc(r.Events, func(e Event) bool { return e.Lane == lane })
		next := noLine
		if isUsed {
			next = runningLine
		}
		heads = append(heads, drawnHead{Name: name, IsAbsent: !isUsed, Cells: drawDot(strokes, lane, next)})
	}
	return heads
}

func (r Run) drawEvents(strokes []stroke) (rows []drawnRow) {
	for _, e := range r.Events {
		row := drawnRow{Event: e, Colour: laneColour(e.Lane), GapCells: drawLines(strokes)}
		next := runningLine
		if e.Kind == StartsWaiting {
			next = waitingLine
		}
		row.Cells = drawDot(strokes, e.Lane, next)
		rows = append(rows, row)
	}
	return rows
}

// drawLines returns a row through which every lane goes on unchanged.
func drawLines(strokes []stroke) (cells []laneCell) {
	for lane, s := range strokes {
		cells = append(cells, laneCell{Colour: laneColour(lane), Above: s, Below: s})
	}
	return cells
}

// drawDot returns a row with a dot in one lane, and changes that lane's stroke to next.
func drawDot(strokes []stroke, lane int, next stroke) []laneCell {
	cells := drawLines(strokes)
	cells[lane].Letter, cells[lane].Below = laneLetter(lane), next
	strokes[lane] = next
	return cells
}

func laneColour(lane int) int { return lane % len(palette) }

// laneLetter tells lanes apart where colour does not.
func laneLetter(lane int) string {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if lane < len(letters) {
		return letters[lane : lane+1]
	}
	return strconv.Itoa(lane + 1)
}
