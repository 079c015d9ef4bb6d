package render

import (
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

func TestALaneWaitsUntilItsNextEvent(t *testing.T) {
	run := Comparison{Lanes: []string{"held", "other", "absent"}, Runs: []Run{{Events: []Event{
		{Lane: 0, Kind: StartsWaiting},
		{Lane: 1, Gap: "some left out"},
		{Lane: 0, Kind: StopsWaiting},
		{Lane: 1, Kind: StartsWaiting},
		{Lane: 0},
	}}}}.draw()[0]

	var below [][]stroke
	for _, row := range run.Rows {
		below = append(below, []stroke{row.Cells[0].Below, row.Cells[1].Below, row.Cells[2].Below})
	}
	testkit.Equal(t, below, [][]stroke{
		{waitingLine, runningLine, noLine},
		{waitingLine, runningLine, noLine},
		{runningLine, runningLine, noLine},
		{runningLine, waitingLine, noLine},
		{runningLine, waitingLine, noLine},
	})
	testkit.Equal(t, run.Rows[1].GapCells[0].Below, waitingLine)
	testkit.Equal(t, run.Rows[2].Cells[0], laneCell{Letter: "A", Above: waitingLine, Below: runningLine})
	testkit.Equal(t, run.Heads[2].IsAbsent, true)
}
