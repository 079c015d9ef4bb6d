package diagnose

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/testkit"
)

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func holdsAll(subset, culprits []int) bool {
	return !slices.ContainsFunc(culprits, func(c int) bool { return !slices.Contains(subset, c) })
}

func TestFewestFindsExactlyTheCulprits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 300).Draw(t, "tests")
		culprits := rapid.SliceOfNDistinct(rapid.IntRange(0, n-1), 1, min(n, 4), rapid.ID).Draw(t, "culprits")
		slices.Sort(culprits)
		if got := fewest(upTo(n), func(s []int) bool { return holdsAll(s, culprits) }); !slices.Equal(got, culprits) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestOnePolluterAmong2000TakesAtMost40Runs(t *testing.T) {
	most := 0
	for polluter := range 2000 {
		runs := 0
		got := fewest(upTo(2000), func(s []int) bool {
			return likelier(reliable/100, reliable, func() bool {
				runs++
				return slices.Contains(s, polluter)
			})
		})
		testkit.Equal(t, got, []int{polluter})
		most = max(most, runs)
	}
	if t.Logf("at most %d runs", most); most > 40 {
		t.Fail()
	}
}

func TestShrinkingToleratesNoise(t *testing.T) {
	const tries = 200
	random := rand.New(rand.NewPCG(1, 1))
	failsAt := func(isProvoked bool, provokedRate, naturalRate float64) bool {
		if isProvoked {
			return random.Float64() < provokedRate
		}
		return random.Float64() < naturalRate
	}
	rightTests, rightMargins := 0, 0
	for range tries {
		culprits := []int{random.IntN(100), 100 + random.IntN(100)}
		if slices.Equal(culprits, fewest(upTo(200), func(s []int) bool {
			return likelier(0.02, 0.6, func() bool { return failsAt(holdsAll(s, culprits), 0.6, 0.02) })
		})) {
			rightTests++
		}
		margin := time.Duration(1e5 * math.Pow(1000, random.Float64()))
		got := shortest(250*time.Millisecond, func(d time.Duration) bool {
			return likelier(0.18, 0.9, func() bool { return failsAt(d >= margin, 0.9, 0.1) })
		})
		if got >= margin && got <= margin*13/10 {
			rightMargins++
		}
	}
	if rightTests < tries*9/10 || rightMargins < tries*9/10 {
		t.Errorf("of %d, %d sets of tests and %d margins were right", tries, rightTests, rightMargins)
	}
}
