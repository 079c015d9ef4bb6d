package search

import (
	"testing"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestALongSetUpIsStalledLast(t *testing.T) {
	const tester, worker, setUpPoints, allPoints = 2, 3, 100, 105
	traced := trial.Outcome{}
	traced.Hits, traced.Trace.Marks = map[int]int{}, map[int]inject.Mark{}
	traced.Trace.Events = []inject.Event{{Kind: inject.TestBegan, Goroutine: tester}}
	var points inject.Points
	for point := range allPoints {
		goroutine := tester
		if point == setUpPoints {
			goroutine = worker
		}
		points.All = append(points.All, inject.Point{Previous: inject.NoPoint})
		traced.Hits[point], traced.Trace.Marks[point] = 1, inject.Operates|inject.Conflicts
		traced.Trace.Events = append(traced.Trace.Events, inject.Event{Kind: inject.Reached, Goroutine: goroutine, Point: point})
	}
	seen := newTraces()
	seen.add(traced, "TestA")
	known := Known{Tests: []string{"TestA"}, MaxStall: 250 * ms, CostOf: func(trial.Plan) pool.Cost { return pool.Cost{} }, shards: 1}
	known.Reached, _ = seen.reached(points, trial.Outcome{})

	var stalled []int
	for _, hold := range (Stalls{}).First(known)[0].Holds {
		stalled = append(stalled, hold.Point)
	}
	testkit.Equal(t, stalled, []int{100, 101, 102, 103, 104, 99, 98, 97})
}
