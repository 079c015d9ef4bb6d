//go:build go1.22

package hook

import (
	"slices"
	"strconv"
)

// locator compares one variable at every point, to find the statement that changes it.
type locator struct {
	name        string
	assignments []string
	snapshot    *snapshot
	// previous is the last point. assigned is the last of the assignments, which
	// takes effect only after the points of any function that it calls.
	previous, assigned int32
}

func (w *watcher) reach(g *goroutine, point int32) {
	if w.located == nil || g.isInOperation != 0 {
		return
	}
	g.isInOperation = 1
	w.mu.Lock()
	w.locate(point)
	w.mu.Unlock()
	g.isInOperation = 0
}

func (w *watcher) locate(point int32) {
	for _, l := range w.located {
		t := w.things[Variable+l.name]
		if t == nil {
			continue
		}
		if l.snapshot != nil && l.snapshot.hasChanged() {
			t.changedAt = l.previous
			if l.assigned >= 0 {
				t.changedAt = l.assigned
			}
			l.snapshot, l.assigned = nil, -1
		}
		if l.snapshot == nil {
			l.snapshot = takeSnapshot(variables[l.name])
		}
		l.previous = point
		if slices.Contains(l.assignments, strconv.Itoa(int(point))) {
			l.assigned = point
		}
	}
}
