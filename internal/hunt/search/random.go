package search

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// RandomStalls makes one or two, at any hit and of any length.
type RandomStalls struct{}

// Profile gives it less time than the strategies that go through a list.
func (RandomStalls) Profile() Profile {
	return Profile{Name: "delays at random", Scope: EachTest, Share: 4}
}

// First has nothing.
func (RandomStalls) First(Known) []trial.Plan { return nil }

// Later does not end.
func (RandomStalls) Later(k Known) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		all := pointsOfShard(k, k.Reached)
		likely := keep(all, conflicting)
		for len(all) > 0 {
			if !yield(randomStalls(k, all, likely)) {
				return
			}
		}
	}
}

func randomStalls(k Known, all, likely []Reach) trial.Plan {
	holds := make([]inject.Hold, 1+k.Random.IntN(2))
	for i := range holds {
		points := likely
		if len(points) == 0 || k.Random.IntN(3) == 0 {
			points = all
		}
		holds[i] = randomStall(k, points, k.MaxStall/time.Duration(len(holds)))
	}
	return stalling(k, holds...)
}

func randomStall(k Known, points []Reach, longest time.Duration) inject.Hold {
	r := points[k.Random.IntN(len(points))]
	hit := min(r.First-1+int(logUniform(k.Random, 1, float64(r.Last-r.First+2))), r.Last)
	length := logUniform(k.Random, float64(trial.ShortestStall), float64(longest))
	return inject.Stall(r.Number, hit, hit, trial.TwoFigures(time.Duration(length)))
}

func logUniform(random *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, random.Float64())
}
