package hunt

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/loadgen"
)

// Duration is a time.Duration that JSON spells readably: "1.5ms".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText spells the duration.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Setting is what surrounds a test process. Its zero value changes nothing.
type Setting struct {
	GOMAXPROCS int          `json:"gomaxprocs,omitempty"`
	Load       loadgen.Load `json:"load,omitzero"`
	GCPercent  int          `json:"gc_percent,omitempty"`
	Zone       string       `json:"time_zone,omitempty"`
	Race       bool         `json:"race,omitempty"`
	// BeforeSecond starts the process this long before a whole second.
	BeforeSecond Duration `json:"start_before_second,omitempty"`
}

// condition is everything that decides one run of a test binary.
type condition struct {
	tests []string // in the order in which they run
	count int      // repeats within the process; 0 means 1
	Setting
	// withPoints chooses the instrumented build, which delays also need.
	withPoints bool
	delays     []inject.Delay
}

func alone(test string) condition { return condition{tests: []string{test}} }

func (c condition) repeats() int { return max(1, c.count) }

// disturbed reports whether anything but the choice of tests and their repeats is set.
func (c condition) disturbed() bool { return c.Setting != Setting{} || c.delays != nil }

func (c condition) key() uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, c.tests, c.repeats(), c.Setting, c.withPoints, c.delays)
	return h.Sum64()
}

// with returns a changed copy.
func (c condition) with(change func(*condition)) condition {
	c.delays = slices.Clone(c.delays)
	change(&c)
	return c
}

func (c condition) stalledFor(d time.Duration) condition {
	return c.with(func(c *condition) {
		for i := range c.delays {
			c.delays[i].For = d
		}
	})
}

// stall is the longest that the delays can hold a process up.
func (c condition) stall() (total time.Duration) {
	for _, d := range c.delays {
		total += d.For * time.Duration(d.Last-d.First+1)
	}
	return total
}

// control is the condition without its outermost disturbance: what a run must
// be compared with before that disturbance is blamed.
func (c condition) control(test string) condition {
	switch {
	case c.disturbed():
		return condition{tests: c.tests, count: c.count, withPoints: c.withPoints}
	case len(c.tests) > 1:
		return condition{tests: []string{test}, count: c.count}
	default:
		return alone(test)
	}
}

// words describes what is set.
func (s Setting) words() (words []string) {
	say := func(set bool, format string, args ...any) {
		if set {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	say(s.GOMAXPROCS > 0, "GOMAXPROCS=%d", s.GOMAXPROCS)
	say(s.Load.Kind != "", "the load %s", s.Load)
	say(s.GCPercent > 0, "GOGC=%d", s.GCPercent)
	say(s.Zone != "", "TZ=%s", s.Zone)
	say(s.Race, "the race detector")
	say(s.BeforeSecond > 0, "a start %v before a whole second", s.BeforeSecond)
	return words
}

func listed(names []string) string {
	const shown = 4
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown-1], ", "), len(names)-shown+1)
	}
	return strings.Join(names, ", ")
}
