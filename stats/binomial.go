// Package stats holds the statistics behind flakelab's tables: intervals for a
// failure rate, comparisons between conditions, and sample sizes.
//
// Every function is pure. Intervals are two-sided at 95% unless their comment
// says otherwise. With no trials an interval is all of [0, 1].
package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// Alpha is the error rate allowed to every interval and test.
const Alpha = 0.05

var z = distuv.UnitNormal.Quantile(1 - Alpha/2)

// Interval is a range of rates, or of differences between rates.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Contains reports whether x lies in the interval.
func (i Interval) Contains(x float64) bool { return i.Low <= x && x <= i.High }

// Wilson returns the score interval for independent trials.
func Wilson(failures, trials int) Interval {
	if trials == 0 {
		return Interval{0, 1}
	}
	k, n := float64(failures), float64(trials)
	centre := (k + z*z/2) / (n + z*z)
	half := z / (n + z*z) * math.Sqrt(k*(n-k)/n+z*z/4)
	// Rounding must not leave an observed rate of 0 or 1 outside.
	return Interval{max(0, min(k/n, centre-half)), min(1, max(k/n, centre+half))}
}

// ClopperPearson returns the exact interval for independent trials.
func ClopperPearson(failures, trials int) Interval {
	return betaInterval(float64(failures), float64(trials), Alpha/2)
}

// UpperBound returns the one-sided 95% bound on the rate of independent trials.
func UpperBound(failures, trials int) float64 {
	return betaInterval(float64(failures), float64(trials), Alpha).High
}

// betaInterval takes fractional counts, because effective sample sizes are.
func betaInterval(k, n, tail float64) Interval {
	interval := Interval{0, 1}
	if k > 0 {
		interval.Low = mathext.InvRegIncBeta(k, n-k+1, tail)
	}
	if k < n {
		interval.High = mathext.InvRegIncBeta(k+1, n-k, 1-tail)
	}
	return interval
}

// CleanRunsFor returns how many independent runs must all pass to put the
// one-sided 95% bound below rate, which must lie strictly between 0 and 1.
func CleanRunsFor(rate float64) int {
	return int(math.Ceil(math.Log(Alpha) / math.Log1p(-rate)))
}

// TrialsToTell returns how many trials each of two conditions needs for a test
// at level Alpha to tell their different rates apart four times in five.
func TrialsToTell(rateA, rateB, designEffect float64) int {
	mean := (rateA + rateB) / 2
	spread := z*math.Sqrt(2*mean*(1-mean)) +
		distuv.UnitNormal.Quantile(0.8)*math.Sqrt(rateA*(1-rateA)+rateB*(1-rateB))
	gap := rateA - rateB
	return int(min(math.Ceil(designEffect*spread*spread/(gap*gap)), math.MaxInt32))
}
