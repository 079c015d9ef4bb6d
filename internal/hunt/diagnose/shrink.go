package diagnose

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// likelier runs a trial until the evidence favours one of two failure rates by
// 50 to 1, and reports whether that is the higher. This is Wald's sequential
// test: a clear case costs a run or two, and a noisy one what it needs.
func likelier(low, high float64, fails func() bool) bool {
	const odds, maxRuns = 50, 80
	evidence := 0.0
	for run := 0; run < maxRuns && math.Abs(evidence) < math.Log(odds); run++ {
		if fails() {
			evidence += math.Log(high / low)
		} else {
			evidence += math.Log((1 - high) / (1 - low))
		}
	}
	return evidence > 0
}

// fewest returns a smallest subset of candidates, in their order, for which
// suffices is true, given that it is for all of them and not for none. Each member
// costs one binary search, for the shortest prefix that still does. If a wrong
// answer from suffices has led it astray, it searches again.
func fewest[T any](candidates []T, suffices func([]T) bool) []T {
	const searches = 3
	for range searches {
		var needed []T
		for rest := candidates; len(rest) > 0; {
			low, high := 0, len(rest) // the first low are too few; the first high are enough
			for high-low > 1 {
				if middle := (low + high) / 2; suffices(slices.Concat(rest[:middle], needed)) {
					high = middle
				} else {
					low = middle
				}
			}
			needed, rest = slices.Insert(needed, 0, rest[high-1]), rest[:high-1]
			if suffices(needed) {
				return withoutSpares(needed, suffices)
			}
		}
	}
	return candidates
}

// withoutSpares drops what a wrong "no" made look necessary.
func withoutSpares[T any](needed []T, suffices func([]T) bool) []T {
	for i := len(needed) - 1; i >= 0 && len(needed) > 1; i-- {
		if fewer := slices.Delete(slices.Clone(needed), i, i+1); suffices(fewer) {
			needed = fewer
		}
	}
	return needed
}

// least returns the smallest number from low to high for which isEnough is true, given
// that it is for high. It does not ask about high.
func least(low, high int, isEnough func(int) bool) int {
	return low + sort.Search(high-low, func(i int) bool { return isEnough(low + i) })
}

// shortest returns the least stall that breaks a test, to within a fifth,
// given one that does.
func shortest(enough time.Duration, breaks func(time.Duration) bool) time.Duration {
	if enough <= trial.ShortestStall || breaks(trial.ShortestStall) {
		return min(enough, trial.ShortestStall)
	}
	for tooShort := trial.ShortestStall; float64(enough) > 1.2*float64(tooShort); {
		if middle := trial.TwoFigures(time.Duration(math.Sqrt(float64(tooShort) * float64(enough)))); breaks(middle) {
			enough = middle
		} else {
			tooShort = middle
		}
	}
	return enough
}
