package hunt

import (
	"fmt"
	"hash/fnv"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/loadgen"
)

// An arm is one way of provoking a failure. The arm that has had least of its
// share of the CPU goes next.
type arm struct {
	name  string
	share float64
	// after holds a costly arm back while the cheap ones have their chance.
	after time.Duration
	// atOnce, if set, bounds its runs under way.
	atOnce int
	// next returns the arm's nth condition, if it has one now.
	next func(n int) (condition, bool)
	// least is the number of runs that a brief hunt waits for.
	least int
	// sharded arms run only the conditions that belong to this shard.
	sharded bool
	// goesOn is set if its conditions do not come again, so that the tests which
	// a crash kept from running need a process of their own.
	goesOn bool

	asked, running, runs int
	spent                time.Duration
	promising            bool // it has shown a failure that was new
}

func (a *arm) used() float64 {
	if a.promising {
		return a.spent.Seconds() / (2 * a.share)
	}
	return a.spent.Seconds() / a.share
}

// The zones lie on both sides of the date line, and off the whole hour.
var zones = []string{"Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kathmandu", "America/New_York", "UTC"}

func (h *hunter) newArms() []*arm {
	under := func(settings ...Setting) func(int) (condition, bool) {
		return func(n int) (condition, bool) {
			c := h.group(n / len(settings))
			c.Setting = settings[n%len(settings)]
			if n >= len(settings) || c.Load.Kind != "" {
				c.count = h.repeatsFor(c, n/len(settings)%2 == 1 || c.Load.Kind != "")
			}
			return c, true
		}
	}
	cpus := h.machine.UsableCPUs
	arms := []*arm{
		{name: "injected delays", share: 12, next: h.nextDelay},
		{name: "fresh processes", share: 2, next: func(n int) (condition, bool) { return h.group(n), true }},
		{name: "repeats in one process", share: 2, least: 4, next: h.nextRepeat},
		{name: "other orders", share: 2, least: 6 * min(1, len(h.suspects)-1), next: h.nextOrder, atOnce: max(1, cpus/2)},
		{name: "other GOMAXPROCS", share: 1, next: under(Setting{GOMAXPROCS: 1}, Setting{GOMAXPROCS: 4 * cpus}, Setting{GOMAXPROCS: 3})},
		{name: "starts before a whole second", share: 1, next: h.nextAimed, atOnce: 4, sharded: true},
		{name: "the race detector", share: 2, next: func(n int) (condition, bool) {
			c := h.group(n)
			c.Race = true
			return c, h.ready(c.flavour())
		}},
		{name: "garbage collection", share: 0.5, after: time.Second, next: under(Setting{GCPercent: 1})},
		{name: "busy processes", share: 1, after: 3 * time.Second, atOnce: 1, next: under(Setting{Load: loadgen.Load{Kind: loadgen.Processes}})},
	}
	if proc.CanPause() {
		arms = append(arms, &arm{name: "pauses", share: 0.5, after: 2 * time.Second, atOnce: 1, next: under(Setting{Load: loadgen.Load{Kind: loadgen.Pauses}})})
	}
	if runtime.GOOS != "windows" { // Go ignores TZ there
		arms = append(arms, &arm{name: "time zones", share: 1, least: len(zones), goesOn: true, next: func(n int) (condition, bool) {
			n = n*h.Shards + h.Shard%h.Shards
			return condition{tests: h.open(), Setting: Setting{Zone: zones[n%len(zones)]}}, n < len(zones)
		}})
	}
	if len(h.selected) > 1 {
		arms = append(arms, &arm{name: "each test alone", share: 3, least: len(h.selected), sharded: true, next: func(n int) (condition, bool) {
			return alone(h.selected[n%len(h.selected)]), n < len(h.selected)
		}})
	}
	return arms
}

// owed reports whether a brief hunt still waits for an arm. Some of the conditions
// that it was asked for may have been passed over, as those of a skipped test are.
func (h *hunter) owed(a *arm) bool {
	return a.runs < a.least && (a.asked < a.least || a.running > 0 || slices.ContainsFunc(h.queue, func(j job) bool { return j.arm == a }))
}

// mine reports whether a condition, or a point, belongs to this shard.
func (h *hunter) mine(key uint64) bool {
	// The low bits of FNV follow the last byte too closely.
	return int(key>>16%uint64(h.Shards)) == h.Shard%h.Shards
}

// group takes turns between all open tests together and each of them alone.
func (h *hunter) group(n int) condition {
	open := h.open()
	if n%4 < 2 {
		return condition{tests: open}
	}
	return alone(open[h.random.IntN(len(open))])
}

// repeatsFor returns a count that fills a fraction of a second, or 0.
func (h *hunter) repeatsFor(c condition, wanted bool) int {
	const fill, most = 150 * time.Millisecond, 1000
	if !wanted || slices.ContainsFunc(c.tests, func(name string) bool { return !h.suspects[name].repeatsSafely }) {
		return 0
	}
	wall, _ := h.expected(condition{tests: c.tests})
	return min(int(fill/max(wall-startUp, fill/most)), most)
}

// nextRepeat asks for two runs until a test is known to bear repeating.
func (h *hunter) nextRepeat(n int) (condition, bool) {
	c := h.group(n)
	c.tests = slices.DeleteFunc(slices.Clone(c.tests), func(name string) bool {
		return slices.ContainsFunc(h.suspects[name].sightings, func(s *sighting) bool { return s.finding != nil && s.finding.Cause == Repeat })
	})
	c.count = max(2, h.repeatsFor(c, true))
	return c, len(c.tests) > 0
}

// nextOrder runs the whole package, because any test may be the polluter: first
// with the selected tests last, then in new orders, each followed by its reverse
// so that every pair of tests meets both ways round.
func (h *hunter) nextOrder(n int) (condition, bool) {
	if n == 0 {
		unselected := slices.DeleteFunc(h.allTests(), func(name string) bool { return h.suspects[name].selected })
		h.order = slices.Concat(unselected, h.selected)
	}
	if n%2 == 1 {
		slices.Reverse(h.order)
	}
	// An order and its reverse belong to the shard of whichever sorts first.
	ours := func() bool {
		forward := slices.Clone(h.order)
		if forward[0] > forward[len(forward)-1] {
			slices.Reverse(forward)
		}
		return h.mine(condition{tests: forward}.key())
	}
	for try := 0; n%2 == 0 && (n > 0 && try == 0 || !ours()); try++ {
		if try > 4*h.Shards {
			return condition{}, false // a small package has few orders to share out
		}
		h.random.Shuffle(len(h.order), func(i, j int) { h.order[i], h.order[j] = h.order[j], h.order[i] })
	}
	// A test that kills the process would hide those after it.
	tests := slices.DeleteFunc(slices.Clone(h.order), func(name string) bool { return h.fatal[name] && n > 1 && n/2%4 != 0 || h.hopeless[name] })
	return condition{tests: tests}, len(tests) > 1
}

// nextDelay takes the open tests in turn. A test's first instrumented run has no
// delay: it is the control, and it shows which points the test reaches.
func (h *hunter) nextDelay(n int) (condition, bool) {
	if !h.ready(flavour{withPoints: true}) {
		return condition{}, false
	}
	open := h.open()
	for i := range open {
		t := h.suspects[open[(n+i)%len(open)]]
		c := condition{tests: []string{t.name}, withPoints: true}
		if t.sweep != nil {
			if c.delays = t.sweep.delays(h.random); c.delays != nil {
				return c, true
			}
		} else if !t.profiling && t.profiles < maxProfiles {
			t.profiling = true
			return c, true
		}
	}
	return condition{}, false
}

// maxProfiles is how often a test may fail in the instrumented build without a
// delay before that build is set aside for it.
const maxProfiles = 8

func (h *hunter) profiled(o outcome) {
	t := h.suspects[o.tests[0]]
	t.profiling = false
	if !o.exit.OK() {
		if t.profiles++; t.profiles == maxProfiles && t.plain.Failures == 0 {
			h.note("%s fails in the instrumented build even without a delay, as a count of allocations would, so it got no delays.", t.name)
		}
		return
	}
	t.reached = o.hits
	t.sweep = newSweep(h.points, t.reached, t.usual, h.MaxStall, func(p inject.Point) bool {
		key := fnv.New64a()
		fmt.Fprint(key, t.name, p.File, p.Line, p.Statement)
		return h.mine(key.Sum64())
	}, h.random)
}

// nextAimed starts a test just before a whole second. If the test reads the
// clock, a stall makes sure that the second falls between two readings.
func (h *hunter) nextAimed(n int) (condition, bool) {
	open := h.open()
	t := h.suspects[open[n%len(open)]]
	if t.reached == nil && t.profiles < maxProfiles && !h.failed(flavour{withPoints: true}) {
		return condition{}, false
	}
	c := alone(t.name)
	readings := slices.DeleteFunc(slices.Sorted(maps.Keys(t.reached)), func(i int) bool { return h.points.Points[i].Traits&inject.ReadsClock == 0 })
	if len(readings) == 0 || n/len(open)%4 == 3 {
		c.BeforeSecond = Duration(twoFigures(time.Duration(1+h.random.Int64N(int64(startUp+t.usual)))) + 100*time.Microsecond)
		return c, true
	}
	point := readings[h.random.IntN(len(readings))]
	hit := []int{t.reached[point], min(2, t.reached[point]), 1 + h.random.IntN(t.reached[point])}[h.random.IntN(3)]
	c.delays = []inject.Delay{{Point: point, First: hit, Last: hit}}
	return h.aimed(c), true
}

// aimed puts a whole second inside a condition's stall, wherever in the test that is.
func (h *hunter) aimed(c condition) condition {
	const room = 30 * time.Millisecond // for the start of a process to vary in
	latest := startUp + h.suspects[c.tests[0]].usual
	c = c.stalledFor(twoFigures(min(latest+2*room, h.MaxStall)))
	c.BeforeSecond = Duration(twoFigures(min(latest+room, 900*time.Millisecond)))
	return c
}

// variations are the conditions worth trying after a delay has caused a failure
// that did not come again.
func (h *hunter) variations(c condition) (all []condition) {
	if len(c.delays) != 1 || c.count > 1 || c.BeforeSecond > 0 {
		return nil
	}
	t, d := h.suspects[c.tests[0]], c.delays[0]
	for _, stall := range []time.Duration{d.For * 8, d.For / 4} {
		all = append(all, c.stalledFor(t.sweep.delay(d.Point, d.First, d.Last, max(stall, ShortestStall)).For))
	}
	hits := min(t.reached[d.Point], maxStalledHits)
	every := c.with(func(c *condition) { c.delays[0] = t.sweep.delay(d.Point, 1, hits, d.For) })
	all = append(all, every, c.with(func(c *condition) { c.GOMAXPROCS = 1 }))
	// What fails one time in two fails all but always in ten.
	if t.repeatsSafely && every.stall() <= h.MaxStall/10 {
		all = append(all, every.with(func(c *condition) { c.count, c.delays[0].Last = 10, 10*hits }))
	}
	if t.traits(h.points)&inject.ReadsClock != 0 && d.First == d.Last {
		all = append(all, h.aimed(c))
	}
	return all
}
