package search

import (
	"fmt"
	"hash/fnv"
	"iter"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Stalls holds up a goroutine at one point of a test, and later at two.
type Stalls struct{}

// Profile gives stalls the most time, since they find the most and name a line.
func (Stalls) Profile() Profile { return Profile{Name: "injected delays", Scope: EachTest, Share: 12} }

// A pass tries one kind of stall at each of some points.
type pass struct {
	at     func(Reach) bool
	hits   func(Reach) (first, last int, applies bool)
	isLong bool
}

func beside(r Reach) bool     { return !r.AtStartUp && r.Distance == inject.Beside }
func near(r Reach) bool       { return !r.AtStartUp && r.Distance == inject.Near }
func nearInTest(r Reach) bool { return near(r) && r.InTest() }
func nearInCode(r Reach) bool { return near(r) && !r.InTest() }
func far(r Reach) bool        { return r.AtStartUp || r.Distance == inject.Far }

func firstHit(r Reach) (int, int, bool)  { return r.First, r.First, true }
func secondHit(r Reach) (int, int, bool) { return r.First + 1, r.First + 1, r.First+1 < r.Last }
func thirdHit(r Reach) (int, int, bool)  { return r.First + 2, r.First + 2, r.First+2 < r.Last }
func lastHit(r Reach) (int, int, bool)   { return r.Last, r.Last, r.First < r.Last }

func everyHit(r Reach) (int, int, bool) {
	const most = 64
	return r.First, min(r.Last, r.First+most-1), r.First < r.Last
}

// Short stalls go first, because they are cheap and their failures are the urgent ones.
var (
	firstPasses = []pass{
		{beside, firstHit, false}, {beside, lastHit, false}, {beside, everyHit, false}, {near, firstHit, false},
		{beside, firstHit, true}, {beside, lastHit, true}, {nearInTest, firstHit, true},
	}
	laterPasses = []pass{
		{beside, secondHit, false}, {near, lastHit, false}, {near, everyHit, false}, {near, secondHit, false},
		{nearInCode, firstHit, true}, {beside, thirdHit, false}, {beside, secondHit, true}, {near, lastHit, true},
		{far, firstHit, false}, {far, lastHit, false}, {far, firstHit, true},
	}
)

// First stalls the points at which the scheduler is most likely to matter.
func (Stalls) First(k Known) []trial.Plan { return slices.Collect(sweep(k, firstPasses)) }

// Later stalls the other points, and then chooses at random.
func (Stalls) Later(k Known) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		for plan := range sweep(k, laterPasses) {
			if !yield(plan) {
				return
			}
		}
		all := pointsOfShard(k)
		likely := slices.DeleteFunc(slices.Clone(all), func(r Reach) bool { return !beside(r) })
		for len(all) > 0 {
			if !yield(randomStalls(k, all, likely)) {
				return
			}
		}
	}
}

func sweep(k Known, passes []pass) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		points := pointsOfShard(k)
		// A short stall outlasts the test, so every other goroutine can get ahead.
		short := min(max(2*k.Usual(), 3*time.Millisecond), k.MaxStall)
		for _, p := range passes {
			length := short
			if p.isLong {
				length = k.MaxStall
			}
			for _, r := range points {
				first, last, applies := p.hits(r)
				if !applies || !p.at(r) || p.isLong && short == k.MaxStall {
					continue
				}
				each := min(length, k.MaxStall/time.Duration(last-first+1))
				if !yield(stalling(k, inject.Stall(r.Number, first, last, trial.TwoFigures(each)))) {
					return
				}
			}
		}
	}
}

func pointsOfShard(k Known) []Reach {
	if k.shards == 1 {
		return k.Reached
	}
	return slices.DeleteFunc(slices.Clone(k.Reached), func(r Reach) bool {
		key := fnv.New64a()
		fmt.Fprint(key, k.Tests, filepath.Base(r.Path), r.Line, r.Statement)
		return !k.IsMine(key.Sum64() >> 16) // the low bits follow the last byte too closely
	})
}

func randomStalls(k Known, all, likely []Reach) trial.Plan {
	holds := make([]inject.Hold, 1+k.Random.IntN(2))
	for i := range holds {
		points := likely
		if len(points) == 0 || k.Random.IntN(3) == 0 {
			points = all
		}
		r := points[k.Random.IntN(len(points))]
		hit := min(r.First-1+int(logUniform(k.Random, 1, float64(r.Last-r.First+2))), r.Last)
		length := logUniform(k.Random, float64(trial.ShortestStall), float64(k.MaxStall)) / float64(len(holds))
		holds[i] = inject.Stall(r.Number, hit, hit, trial.TwoFigures(time.Duration(length)))
	}
	return stalling(k, holds...)
}

func stalling(k Known, holds ...inject.Hold) trial.Plan {
	return trial.Plan{Tests: k.Tests, Instrumented: true, Probes: inject.Probes{Holds: holds}}
}

func logUniform(random *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, random.Float64())
}
