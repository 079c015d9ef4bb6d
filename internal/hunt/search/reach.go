package search

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Reach is a point or a site, and what one test does there.
type Reach struct {
	*inject.Point
	Number int
	// The hits First to Last fall within the test.
	First, Last int
	// AtStartUp is set if it is reached just as often when no test runs.
	AtStartUp bool
	Mark      inject.Mark
	// Conflicts is set if it is just before or after the use of a clock, or of something
	// that another goroutine uses. Without a data race, a stall anywhere else is as good
	// as one at the next such point.
	Conflicts bool
	// LastRead is how long after its start the process last read the wall clock there.
	LastRead time.Duration
	// Goroutine is the first that was seen there, or zero.
	Goroutine         int
	IsOfTestGoroutine bool
	// BeforeGoroutines is, for a point in the test's set-up, how many points earlier it is
	// first reached than any goroutine of the test gets to one. Otherwise it is zero.
	BeforeGoroutines int
}

func (r Reach) isInTesting() bool { return strings.HasPrefix(r.Library, "testing/") }

func keep(points []Reach, isWanted func(Reach) bool) []Reach {
	return slices.DeleteFunc(slices.Clone(points), func(r Reach) bool { return !isWanted(r) })
}

// traces sums up those of one test, each of which may take another path.
type traces struct {
	hits       map[int]int
	marks      map[int]inject.Mark
	lastRead   map[int]time.Duration
	sources    map[inject.Source]int
	goroutines map[int]inject.Event
	ofTests    map[int]bool // the points first reached by the goroutine of a test
	setUp      map[int]int  // see Reach.BeforeGoroutines
	hasPassed  bool
}

func newTraces() *traces {
	return &traces{
		hits: map[int]int{}, marks: map[int]inject.Mark{}, sources: map[inject.Source]int{},
		goroutines: map[int]inject.Event{}, ofTests: map[int]bool{},
	}
}

func (t *traces) add(o trial.Outcome, name string) {
	for point, count := range o.Hits {
		if t.hits[point] == 0 || o.OK() && !t.hasPassed {
			t.hits[point] = count
		}
	}
	t.hasPassed = t.hasPassed || o.StatusOf(name) == trial.Passed
	for point, mark := range o.Trace.Marks {
		t.marks[point] |= mark
	}
	t.lastRead, t.setUp = o.Trace.LastRead, pointsOfSetUp(o.Trace)
	maps.Copy(t.sources, o.Trace.Sources)
	runsTest := map[int]bool{}
	clear(t.goroutines) // their numbers differ from run to run
	for _, e := range o.Trace.Events {
		runsTest[e.Goroutine] = runsTest[e.Goroutine] || e.Kind == inject.TestBegan
		for _, point := range []int{e.Point, e.Under} {
			if _, isKnown := t.goroutines[point]; !isKnown && e.Kind == inject.Reached {
				t.goroutines[point], t.ofTests[point] = e, runsTest[e.Goroutine]
			}
		}
	}
}

// pointsOfSetUp numbers the points that a test reaches while it is on its own, from the last
// backwards. A test that stays on its own has none.
func pointsOfSetUp(trace inject.Trace) map[int]int {
	var points []int
	runsTest := map[int]bool{}
	for _, e := range trace.Events {
		switch {
		case e.Kind == inject.TestBegan:
			runsTest[e.Goroutine] = true
		case e.Kind != inject.Reached || inject.IsSite(e.Point) || len(runsTest) == 0:
		case runsTest[e.Goroutine]:
			points = append(points, e.Point)
		default:
			numbers := map[int]int{}
			for i, point := range slices.Backward(points) {
				numbers[point] = len(points) - i
			}
			return numbers
		}
	}
	return nil
}

// reached returns the user's statements, and the sites.
func (t *traces) reached(points inject.Points, startUp trial.Outcome) (statements, sites []Reach) {
	// A statement that looks like an operation and made none may use an atomic.
	touches := func(point int) bool {
		if point == inject.NoPoint {
			return false
		}
		mark := t.marks[point]
		return mark&inject.Conflicts != 0 || mark&inject.Operates == 0 && points.At(point).Traits.IsScheduling()
	}
	for _, number := range slices.Sorted(maps.Keys(t.hits)) {
		r := Reach{
			Point: points.At(number), Number: number, First: startUp.Hits[number] + 1, Last: min(t.hits[number], inject.MaxHit),
			LastRead: t.lastRead[number], Mark: t.marks[number], Goroutine: t.goroutines[number].Goroutine, IsOfTestGoroutine: t.ofTests[number],
			BeforeGoroutines: t.setUp[number],
		}
		if r.First > r.Last {
			r.First, r.AtStartUp = 1, true
		}
		r.Conflicts = touches(number) || touches(r.Previous) || r.Mark&inject.Begins != 0 && !r.IsOfTestGoroutine
		if inject.IsSite(number) {
			sites = append(sites, r)
		} else {
			statements = append(statements, r)
		}
	}
	return statements, sites
}

// chances returns the kinds that the user's own code meets. Random numbers count
// wherever they are drawn.
func (t *traces) chances(points inject.Points, startUp trial.Outcome) []inject.Chance {
	return slices.DeleteFunc(slices.Clone(inject.Chances), func(kind inject.Chance) bool {
		for source, hits := range t.sources {
			isOwn := points.At(source.Point).Library == ""
			if source.Kind == kind && (isOwn || kind == inject.Rand && hits > startUp.Trace.Sources[source]) {
				return false
			}
		}
		return true
	})
}

// leftoversIn returns a hold, without a length, for the last step of each goroutine that
// one of some tests has started. Those of the last test come first.
func leftoversIn(trace inject.Trace, tests []string) (holds []inject.Hold) {
	const mostOfATest = 4
	for _, test := range slices.Backward(tests) {
		hits, last, runsTest := map[int]int{}, map[int]inject.Hold{}, map[int]bool{}
		for _, e := range trace.Events {
			runsTest[e.Goroutine] = runsTest[e.Goroutine] || e.Kind == inject.TestBegan
			if e.Kind != inject.Reached || e.Test != inject.IDOf(test) || inject.IsSite(e.Point) {
				continue
			}
			if hits[e.Point]++; !runsTest[e.Goroutine] {
				last[e.Goroutine] = inject.Hold{Point: e.Point, First: hits[e.Point], Last: hits[e.Point], Test: test}
			}
		}
		isTaken := map[int]bool{}
		for _, goroutine := range slices.Backward(slices.Sorted(maps.Keys(last))) {
			if hold := last[goroutine]; !isTaken[hold.Point] && len(isTaken) < mostOfATest {
				holds, isTaken[hold.Point] = append(holds, hold), true
			}
		}
	}
	return holds
}
