package hunt

import (
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/stats"
)

// startUp is about what a test process takes with no test in it.
const startUp = 2 * time.Millisecond

// suspect is what the hunt knows of one test.
type suspect struct {
	name string
	// usual and cpu are what one pass of the test takes, beyond start-up.
	usual, cpu time.Duration
	timed      bool
	// slack multiplies the time limit of a test that was slow but had not hung.
	slack         int
	harmless      map[string]bool // see failure.assertedAt
	plain         stats.Block     // undisturbed runs, the test's first in its process
	repeatsSafely bool
	selected      bool
	settled       bool // explained, skipped or otherwise out of the search
	serial        bool // its copies get in each other's way

	reached   map[int]int // hits of each point; nil until known
	sweep     *sweep
	profiles  int // runs of the instrumented build that have failed without a delay
	profiling bool
	awaited   int // runs under way that a diagnosis waits for
	sightings []*sighting
}

// sighting is one way in which a test has been seen to fail.
type sighting struct {
	failure
	suspect *suspect
	match   *regexp.Regexp // the user's
	first   condition
	at      time.Time
	times   int
	solo    bool // seen with no other copy running
	tallies map[uint64]*tally
	// natural is the rate of the test alone and undisturbed, in solo runs.
	natural stats.Block
	// manyRepeats is a condition that fails merely by trying often.
	manyRepeats *condition
	// hangChecked is set once a hang has outlasted a generous limit.
	hangChecked bool
	// told is how a seeming hang fails when it is given time.
	told      *failure
	ignored   bool
	weighedAt int // the value of times when the evidence was last weighed
	finding   *Finding
}

// tally is how one condition has done against one sighting during the search.
type tally struct {
	condition
	stats.Block
	streak   int
	examined bool
}

func (t *suspect) sightingOf(f failure) *sighting {
	for _, s := range t.sightings {
		if s.matches(f) {
			return s
		}
	}
	return nil
}

func (s *sighting) matches(f failure) bool {
	return f.test == s.test && f.signature(s.suspect.harmless) == s.signature(s.suspect.harmless)
}

func (s *sighting) in(o outcome) (failure, bool) {
	if i := slices.IndexFunc(o.failures, s.matches); i >= 0 && (s.match == nil || s.kind == hang || s.match.MatchString(o.failures[i].text)) {
		return o.failures[i], true
	}
	return failure{}, false
}

// traits returns all that the code reached by the test does.
func (t *suspect) traits(program *inject.Program) (all inject.Trait) {
	for point := range t.reached {
		all |= program.Points[point].Traits
	}
	return all
}

var callsLog = regexp.MustCompile(`^\w+\.Logf?\(`)

// learn updates what is known of the tests from any run.
func (h *hunter) learn(o outcome) {
	seen := map[string]bool{}
	for _, a := range o.run.Attempts {
		t := h.suspects[a.Root.Test]
		if t == nil {
			continue
		}
		if a.Root.Result == gotest.Pass && t.selected {
			for _, place := range loggedAt(a.Output()) {
				t.harmless[place] = true
			}
		}
		if a.Result == gotest.Fail && t.selected {
			for _, place := range loggedAt(a.Output()) {
				if _, known := t.harmless[place]; !known {
					t.harmless[place] = callsLog.MatchString(sourceLine(filepath.Join(h.pkg.Dir, place)))
				}
			}
		}
		if a.Root == a && !seen[a.Test] && !o.disturbed() && !o.withPoints && a.Result != gotest.Skip && a.Result != "" {
			seen[a.Test] = true
			t.plain.Trials++
			if a.Result == gotest.Fail {
				t.plain.Failures++
			}
		}
	}
	t := h.suspects[o.tests[0]]
	if len(o.tests) == 1 && !o.disturbed() && !o.withPoints && !o.timedOut() {
		h.time(t, o)
	}
	if len(o.tests) == 1 && t.reached != nil && !o.Race && o.count < 2 {
		for point, hits := range o.hits {
			if t.reached[point] == 0 {
				t.reached[point] = hits
			}
		}
	}
	if o.count > 1 && !o.disturbed() && o.exit.OK() {
		for _, name := range o.tests {
			h.suspects[name].repeatsSafely = true
		}
	}
}

// time keeps the fastest pass, since whatever else ran can only have slowed it.
func (h *hunter) time(t *suspect, o outcome) {
	if !o.exit.OK() && t.timed {
		return
	}
	n := time.Duration(o.repeats())
	if !o.exit.OK() {
		n = 1
	}
	usual, cpu := max(o.exit.Wall-startUp, 0)/n, max(o.exit.CPU-startUp, 0)/n
	// Repeats give the better figure for a test that start-up would drown.
	if !t.timed || usual < t.usual || t.usual < startUp && n > 1 {
		t.usual, t.cpu = usual, cpu
	}
	t.timed = o.exit.OK()
}

// expected returns about how long a run takes, and how much CPU.
func (h *hunter) expected(c condition) (wall, cpu time.Duration) {
	for _, name := range c.tests {
		wall, cpu = wall+h.suspects[name].usual, cpu+h.suspects[name].cpu
	}
	n := time.Duration(c.repeats())
	return startUp + n*wall + c.stall(), startUp + n*cpu
}

// hangLimit is the time after which a run counts as hung.
func (h *hunter) hangLimit(c condition, floor time.Duration) time.Duration {
	wall, _ := h.expected(c)
	factor, slack := time.Duration(10), 1
	if c.Race || c.Load.Kind != "" || c.GCPercent > 0 {
		factor, floor = 30, 2*floor
	}
	if wall-c.stall() > time.Second {
		factor /= 3 // a long test varies less, and costs more to wait for
	}
	for _, name := range c.tests {
		t := h.suspects[name]
		if slack = max(slack, t.slack); !t.selected && !h.suiteTimed {
			return h.firstLimit
		}
	}
	return min(h.longestRun, (floor+factor*(wall-c.stall()))*time.Duration(slack)+c.stall())
}
