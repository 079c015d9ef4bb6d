package patch

import (
	"reflect"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

const (
	// surelyLong is a sleep that outlasts what a busy machine does to other goroutines.
	surelyLong = 50 * time.Millisecond
	// longestRun is what repeats may take in a run that passes.
	longestRun = 3 * time.Second
)

// candidate is one way to express a recipe.
type candidate struct {
	sleeps  []sleep
	repeats int
}

func (c candidate) equal(other candidate) bool {
	return c.repeats == other.repeats && reflect.DeepEqual(c.sleeps, other.sleeps)
}

// candidates returns the ways that are worth a try, the simplest first.
func (m *maker) candidates() (list []candidate) {
	add := func(c candidate) {
		if !slices.ContainsFunc(list, c.equal) {
			list = append(list, c)
		}
	}
	repeats := m.staged.Plan().Repeats
	for _, length := range []func(inject.Hold) time.Duration{m.comfortableLength, recipesLength, m.shortLength} {
		add(candidate{m.sleeps(length, m.needsCounter), repeats})
		add(candidate{m.sleeps(length, always), repeats})
	}
	if m.leftToChance == nil {
		return list
	}
	// Only repeats can make up for chance, and a counter would sleep in the first alone.
	sleeps := m.sleeps(m.shortLength, never)
	for _, wanted := range []int{100, 1000, 10000} {
		add(candidate{sleeps, max(repeats, min(wanted, m.affordableRepeats(sleeps)))})
	}
	return list
}

func always(inject.Hold) bool { return true }
func never(inject.Hold) bool  { return false }

// needsCounter reports whether a point has hits besides those that are held.
func (m *maker) needsCounter(hold inject.Hold) bool {
	undisturbed := m.staged.Hits(hold.Point) * m.staged.Plan().Passes()
	return hold.First > 1 || max(undisturbed, m.heldHits[hold.Point]) > hold.Last
}

func recipesLength(hold inject.Hold) time.Duration { return hold.For }

// comfortableLength is well beyond the margin. For a hold, the recipe has only a
// limit, which may be long enough to trip a time-out of the test.
func (m *maker) comfortableLength(hold inject.Hold) time.Duration {
	if hold.Until == inject.NoPoint {
		return max(hold.For, time.Millisecond) // time.Sleep is no finer everywhere
	}
	return min(hold.For, max(m.shortLength(hold), surelyLong))
}

func (m *maker) shortLength(hold inject.Hold) time.Duration {
	if m.recipe.Margin == 0 {
		return hold.For
	}
	return min(hold.For, trial.TwoFigures(max(2*time.Duration(m.recipe.Margin), time.Millisecond)))
}

func (m *maker) sleeps(length func(inject.Hold) time.Duration, isCounted func(inject.Hold) bool) (sleeps []sleep) {
	points := m.pool.Points().All
	for _, hold := range m.staged.Plan().Holds {
		s := sleep{at: points[hold.Point], length: length(hold), hits: max(1, m.staged.Hits(hold.Point))}
		for _, earlier := range points[:hold.Point] {
			if earlier.Path == s.at.Path && earlier.Line == s.at.Line && earlier.Statement == s.at.Statement {
				s.twins++
			}
		}
		if isCounted(hold) {
			s.first, s.last = hold.First, hold.Last
		}
		sleeps = append(sleeps, s)
	}
	return sleeps
}

func (m *maker) affordableRepeats(sleeps []sleep) int {
	if m.recipe.BeforeSecond > 0 {
		return int(longestRun / time.Second)
	}
	pass := time.Duration(m.recipe.Usual) + timeAsleep(sleeps, 1)
	repeats := max(2, int(longestRun/max(pass, time.Microsecond)))
	if repeats > 100 {
		return repeats - repeats%100
	}
	return repeats
}

// timeAsleep returns about what the sleeps add to a run.
func timeAsleep(sleeps []sleep, passes int) (total time.Duration) {
	for _, s := range sleeps {
		if s.first > 0 {
			total += s.length * time.Duration(s.last-s.first+1)
		} else {
			total += s.length * time.Duration(s.hits*passes)
		}
	}
	return total
}
