package lab

import (
	"cmp"
	"slices"

	"github.com/flakelab/flakelab/loadgen"
)

// minWindow is the wall time, in seconds, over which the system's CPU ticks are
// precise enough to tell somebody else's load from rounding.
const minWindow = 0.4

// disturbedBlocks counts, for each cell, the idle blocks that met somebody
// else's load. A short block is judged together with the idle blocks after it.
func disturbedBlocks(record *Record) map[Cell]int {
	type window struct {
		usage loadgen.Usage
		cells []Cell
	}
	var windows []window
	for _, b := range record.Blocks {
		if b.Load.Kind != loadgen.Idle {
			continue
		}
		if len(windows) == 0 || windows[len(windows)-1].usage.Wall >= minWindow {
			windows = append(windows, window{})
		}
		w := &windows[len(windows)-1]
		w.usage, w.cells = w.usage.Add(b.CPU), append(w.cells, b.Cell)
	}
	counts := map[Cell]int{}
	for i, w := range windows {
		if w.usage.Wall < minWindow && i > 0 {
			w.usage = w.usage.Add(windows[i-1].usage)
		}
		w.usage.Wall = max(w.usage.Wall, minWindow) // a run this short needs more proof
		if w.usage.Disturbed(record.Machine) {
			for _, cell := range w.cells {
				counts[cell]++
			}
		}
	}
	return counts
}

func delivered(record *Record) (loads []Delivered) {
	usage, preempted := map[loadgen.Load]loadgen.Usage{}, map[loadgen.Load]int{}
	for _, b := range record.Blocks {
		usage[b.Load] = usage[b.Load].Add(b.CPU)
		preempted[b.Load] += b.Preempted
	}
	for load, u := range usage {
		if u.Wall > 0 {
			busy := min(u.Busy/u.Wall, float64(record.Machine.VisibleCPUs))
			loads = append(loads, Delivered{load, load.LevelOn(record.Machine), busy, max(0, u.Busy-u.Own) / u.Wall, float64(preempted[load]) / u.Wall})
		}
	}
	slices.SortFunc(loads, func(a, b Delivered) int {
		return cmp.Or(slices.Index(loadgen.Kinds, a.Load.Kind)-slices.Index(loadgen.Kinds, b.Load.Kind), a.Level-b.Level, a.Load.Level-b.Load.Level)
	})
	return loads
}
