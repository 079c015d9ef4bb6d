package inject

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/flakelab/flakelab/internal/inject/hook"
)

// The limits of a run's holds.
const (
	MaxHit   = hook.MaxHits // the last hit of a point that can be held
	MaxHolds = hook.MaxHolds
)

// Hold keeps whichever goroutine makes the hits First to Last of Point waiting
// until another reaches the point Until, but for at most For. If Until is
// NoPoint, it is a plain stall of that length.
type Hold struct {
	Point, First, Last int
	Until              int
	For                time.Duration
}

// Stall returns a hold that only time ends.
func Stall(point, first, last int, length time.Duration) Hold {
	return Hold{Point: point, First: first, Last: last, Until: NoPoint, For: length}
}

// Probes says what the points of one run do.
type Probes struct {
	Holds []Hold
	// Watch names points whose hits are counted. Those of the holds always are.
	Watch []int
	// Trace counts the hits of every point, and records events at those that are
	// in a test or beside a scheduling statement.
	Trace bool
}

func (p Probes) counted() []int {
	points := slices.Clone(p.Watch)
	for _, h := range p.Holds {
		points = append(points, h.Point)
		if h.Until != NoPoint {
			points = append(points, h.Until)
		}
	}
	return points
}

// Readings is what the probes of one run saw.
type Readings struct {
	Hits map[int]int // of the counted points that were reached
	// Released is set if a hold ended because its Until was reached.
	Released bool
	Trace    Trace
}

// Trace is the first few events at each point, before and after a hold began.
type Trace struct {
	Events []Event // in order of time
	// StartedAt holds the "path:line" of the go statement of each goroutine.
	StartedAt map[int]string
}

// Event is one goroutine at one point.
type Event struct {
	Kind             EventKind
	Goroutine, Point int
	Time             time.Duration // since the first event
}

// EventKind says what a goroutine did at a point.
type EventKind int

// The kinds of event.
const (
	Reached   EventKind = hook.Reached
	HoldBegan EventKind = hook.HoldBegan
	HoldEnded EventKind = hook.HoldEnded
)

const hitsOffset = int64(unsafe.Sizeof(hook.Shared{}))

// Arm prepares one run of a link to the program that lies in dir. With no order,
// the tests keep that of the source.
func (p *Program) Arm(dir string, order []string, probes Probes) error {
	if order != nil {
		if err := os.WriteFile(filepath.Join(dir, hook.OrderFile), []byte(strings.Join(order, "\n")), 0o600); err != nil {
			return err
		}
	}
	if !probes.Trace && probes.counted() == nil {
		return nil
	}
	header := hook.Header{Points: int32(len(p.Points.All)), HoldCount: int32(len(probes.Holds))}
	for i, h := range probes.Holds {
		header.Holds[i] = hook.Hold{Point: int32(h.Point), First: int32(h.First), Last: int32(h.Last), Until: int32(h.Until), Cap: int64(h.For)}
	}
	if probes.Trace {
		header.Tracing = 1
	}
	file, err := os.Create(filepath.Join(dir, hook.SharedFile))
	if err != nil {
		return err
	}
	_, headerErr := file.Write(bytesOf([]hook.Header{header}))
	_, modesErr := file.WriteAt(p.modes(probes), hitsOffset+4*int64(header.Points))
	return errors.Join(headerErr, modesErr, file.Close())
}

func (p *Program) modes(probes Probes) []byte {
	modes := make([]byte, len(p.Points.All))
	for _, point := range probes.counted() {
		modes[point] = hook.Count
	}
	if !probes.Trace {
		return modes
	}
	for i := range p.Points.All {
		if point := &p.Points.All[i]; modes[i] != 0 || point.Distance == Beside || point.InTest() {
			modes[i] = hook.Record
		} else {
			modes[i] = hook.Count
		}
	}
	return modes
}

// Read returns what the run that was armed in dir has recorded.
func (p *Program) Read(dir string, probes Probes) Readings {
	file, err := os.Open(filepath.Join(dir, hook.SharedFile))
	if err != nil {
		return Readings{}
	}
	defer file.Close()
	header := readAt[hook.Header](file, 0, 1)[0]
	readings := Readings{Hits: map[int]int{}}
	readings.Released = slices.ContainsFunc(header.Holds[:], func(h hook.Hold) bool { return h.Released != 0 })
	if !probes.Trace {
		for _, point := range probes.counted() {
			if hits := readAt[int32](file, hitsOffset+4*int64(point), 1)[0]; hits > 0 {
				readings.Hits[point] = int(hits)
			}
		}
		return readings
	}
	for point, hits := range readAt[int32](file, hitsOffset, len(p.Points.All)) {
		if hits > 0 {
			readings.Hits[point] = int(hits)
		}
	}
	readings.Trace = readTrace(file, header)
	return readings
}

var createdBy = regexp.MustCompile(`(?s)^goroutine (\d+) .*\ncreated by [^\n]*\n\t([^\n]*:\d+)`)

func readTrace(file *os.File, header hook.Header) Trace {
	var layout *hook.Shared
	trace := Trace{StartedAt: map[int]string{}}
	events := readAt[hook.Event](file, int64(unsafe.Offsetof(layout.Events)), int(min(header.EventCount, hook.MaxEvents)))
	events = slices.DeleteFunc(events, func(e hook.Event) bool { return e.Kind == 0 }) // the process ended in mid-write
	slices.SortStableFunc(events, func(a, b hook.Event) int { return cmp.Compare(a.Time, b.Time) })
	for _, e := range events {
		trace.Events = append(trace.Events, Event{EventKind(e.Kind), int(e.Goroutine), int(e.Point), time.Duration(e.Time - events[0].Time)})
	}
	stacks := readAt[[hook.StackSize]byte](file, int64(unsafe.Offsetof(layout.Stacks)), int(min(header.StackCount, hook.MaxStacks)))
	for i := range stacks {
		dump, _, _ := bytes.Cut(stacks[i][:], []byte{0})
		if m := createdBy.FindSubmatch(dump); m != nil {
			goroutine, _ := strconv.Atoi(string(m[1]))
			trace.StartedAt[goroutine] = string(m[2])
		}
	}
	return trace
}

// readAt reads values as the hook has laid them out in memory. What cannot be
// read stays zero.
func readAt[T any](file *os.File, offset int64, count int) []T {
	values := make([]T, count)
	_, _ = file.ReadAt(bytesOf(values), offset)
	return values
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}
