//go:build go1.22

package hook

// The files that arm a run. They lie beside the test binary, where a test that
// starts itself again finds them too, even with an empty environment.
const (
	// SharedFile holds a Shared. It is mapped into memory, so that what the run
	// records outlives a crash.
	SharedFile = "flakelab.shared"
	// OrderFile holds the names of the tests, in the order in which they run.
	OrderFile = "flakelab.order"
)

// The limits of one run.
const (
	MaxPoints = 1 << 22
	// MaxHits is where counting stops, which keeps hot loops quick.
	MaxHits   = 1 << 16
	MaxHolds  = 8
	MaxEvents = 1 << 15
	MaxStacks = 256
	StackSize = 8 << 10
)

// What a point does when it is reached. With neither, it costs one comparison.
const (
	Count  = 1
	Record = 2 // an event too
)

// The kinds of event.
const (
	Reached = 1 + iota
	HoldBegan
	HoldEnded
)

// Shared is the start of the shared file. An int32 for the hits of each point
// follows, and then a byte for what each point does. No struct here has padding,
// so the layout is the same on 32-bit systems.
type Shared struct {
	Header
	Events [MaxEvents]Event
	// Stacks holds a stack dump of each goroutine, for its "created by" line.
	Stacks [MaxStacks][StackSize]byte
}

// Header is the part that every run uses.
type Header struct {
	Points, HoldCount      int32
	EventCount, StackCount int32
	Tracing                int64
	Holds                  [MaxHolds]Hold
}

// Hold keeps the goroutine that makes the hits First to Last of Point waiting
// for Cap nanoseconds, or until the point Until is reached. Until may be -1.
type Hold struct {
	Point, First, Last, Until int32
	Cap                       int64
	// Released is set by a wait that Until has ended.
	Released int64
}

// Event is an entry of the trace. Its Kind is written last.
type Event struct {
	Time, Goroutine int64
	Point, Kind     int32
	// Dump is room for the start of a stack dump, which names the goroutine.
	Dump [32]byte
}
