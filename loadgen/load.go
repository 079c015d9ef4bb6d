// Package loadgen makes load, and measures the load really delivered.
//
// Loads other than [Goroutines] and [Pauses] run in copies of the calling
// program, which must call proc.ServeRole first.
package loadgen

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flakelab/flakelab/internal/proc"
)

// Kind is a way of loading a machine.
type Kind string

// The kinds, with what their level counts.
const (
	Idle       Kind = "idle"
	Goroutines Kind = "goroutines" // busy goroutines inside the subject
	Processes  Kind = "processes"  // busy processes beside it
	Memory     Kind = "memory"     // MiB held and rewritten without pause
	Disk       Kind = "disk"       // processes that write and fsync
	Pauses     Kind = "pauses"     // milliseconds stopped in every 100
)

// Kinds lists every kind, in the order of the tables.
var Kinds = []Kind{Idle, Goroutines, Processes, Memory, Disk, Pauses}

var maxLevel = map[Kind]int{Goroutines: 4096, Processes: 1024, Memory: 65536, Disk: 16, Pauses: 90}

// BusyPerCPU is the default number of busy goroutines or processes per CPU.
const BusyPerCPU = 3

// Load is a kind and a level. Level 0 stands for the machine's default.
type Load struct {
	Kind  Kind
	Level int
}

// Parse reads a load as it is spelt in flags and JSON: "processes=12".
func Parse(text string) (Load, error) {
	name, level, hasLevel := strings.Cut(strings.TrimSpace(text), "=")
	load := Load{Kind: Kind(name)}
	switch {
	case !slices.Contains(Kinds, load.Kind):
		return Load{}, fmt.Errorf("unknown load %q; the loads are %s", name, strings.Join(Names(), ", "))
	case !hasLevel:
		return load, nil
	case load.Kind == Idle:
		return Load{}, errors.New("the load idle takes no level")
	}
	var err error
	if load.Level, err = strconv.Atoi(level); err != nil || load.Level < 1 || load.Level > maxLevel[load.Kind] {
		return Load{}, fmt.Errorf("load %q: the level must be a whole number from 1 to %d", text, maxLevel[load.Kind])
	}
	return load, nil
}

// Names returns the names of Kinds.
func Names() []string {
	names := make([]string, len(Kinds))
	for i, kind := range Kinds {
		names[i] = string(kind)
	}
	return names
}

func (l Load) String() string {
	if l.Level == 0 {
		return string(l.Kind)
	}
	return fmt.Sprintf("%s=%d", l.Kind, l.Level)
}

// MarshalText spells a load as Parse reads it.
func (l Load) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText calls Parse.
func (l *Load) UnmarshalText(text []byte) (err error) {
	*l, err = Parse(string(text))
	return err
}

// LevelOn returns the level that the load has on a machine.
func (l Load) LevelOn(m Machine) int {
	if l.Level > 0 {
		return l.Level
	}
	switch l.Kind {
	case Goroutines, Processes:
		return BusyPerCPU * m.UsableCPUs
	case Memory:
		return max(1, min(m.FreeMiB/4, 1024))
	case Disk:
		return 2
	case Pauses:
		return 50
	default:
		return 0
	}
}

// Check says why a machine cannot take the load, if it cannot.
func (l Load) Check(m Machine) error {
	if l.Kind == Pauses && !proc.CanPause() {
		return fmt.Errorf("the load pauses is unavailable on %s, which cannot stop and continue a process", m.OS)
	}
	if l.Kind == Memory && l.LevelOn(m) > m.FreeMiB/2 {
		return fmt.Errorf("load %s would take more than half of the %d MiB that are free", l, m.FreeMiB)
	}
	return nil
}
