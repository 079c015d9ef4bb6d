package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Comparison says how a rate differs from a baseline's.
type Comparison struct {
	Difference float64 `json:"difference"` // other − baseline
	Interval           // of the difference
	// CohensH is the effect size: about 0.2 is small, 0.5 medium, 0.8 large.
	CohensH float64 `json:"cohens_h"`
	P       float64 `json:"p"` // two-sided
}

// Compare tests two estimates from one run against each other at block level: a Welch test
// on their effective sample sizes. The interval is Newcombe's, built from the
// two block-aware intervals.
func Compare(baseline, other Estimate) Comparison {
	a, b := baseline, other
	c := Comparison{Difference: b.Rate - a.Rate, P: 1}
	aRange, bRange := a.intervalWithinRun(), b.intervalWithinRun()
	c.Low = c.Difference - math.Hypot(b.Rate-bRange.Low, aRange.High-a.Rate)
	c.High = c.Difference + math.Hypot(bRange.High-b.Rate, a.Rate-aRange.Low)
	c.CohensH = 2 * (math.Asin(math.Sqrt(b.Rate)) - math.Asin(math.Sqrt(a.Rate)))
	if a.Trials == 0 || b.Trials == 0 || c.Difference == 0 {
		return c
	}

	// A cell with no failure shows no variance, so neither side may have less
	// than independent trials would at the common rate.
	common := float64(a.Failures+b.Failures) / float64(a.Trials+b.Trials)
	variance := func(e Estimate) float64 {
		return max(e.Rate*(1-e.Rate)*e.withinRun, common*(1-common)) / float64(e.Trials)
	}
	va, vb := variance(a), variance(b)
	freedom := min((va+vb)*(va+vb)/(va*va/a.freedom+vb*vb/b.freedom), plentyOfFreedom)
	continuity := (1/float64(a.Trials) + 1/float64(b.Trials)) / 2
	t := max(0, math.Abs(c.Difference)-continuity) / math.Sqrt(va+vb)
	c.P = 2 * distuv.StudentsT{Sigma: 1, Nu: freedom}.Survival(t)
	return c
}

// TrialsToSettle returns how many trials each of two conditions needs for Compare to
// find a difference as large as theirs, four times in five.
func TrialsToSettle(a, b Estimate) int {
	return TrialsToTell(a.Rate, b.Rate, max(a.withinRun, b.withinRun))
}

func (e Estimate) intervalWithinRun() Interval {
	e.EffectiveTrials = float64(e.Trials) / (e.withinRun * widening(e.freedom))
	return e.IntervalAt(Alpha)
}

// With plentyOfFreedom, Student's distribution is as good as the normal one.
const plentyOfFreedom = 1000

// Holm returns p-values corrected for there being several, in the same order.
func Holm(ps []float64) []float64 {
	order := make([]int, len(ps))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(ps[i], ps[j]) })
	corrected := make([]float64, len(ps))
	floor := 0.0
	for rank, i := range order {
		floor = max(floor, min(1, ps[i]*float64(len(ps)-rank)))
		corrected[i] = floor
	}
	return corrected
}

// Fisher returns the one-sided p-value that independent trials fail more often
// in other than in baseline.
func Fisher(baseline, other Block) float64 {
	failures := baseline.Failures + other.Failures
	p := 0.0
	for k := other.Failures; k <= min(failures, other.Trials); k++ {
		p += math.Exp(logChoose(other.Trials, k) + logChoose(baseline.Trials, failures-k) -
			logChoose(baseline.Trials+other.Trials, failures))
	}
	return min(p, 1)
}

func logChoose(n, k int) float64 {
	logFactorial := func(x int) float64 {
		value, _ := math.Lgamma(float64(x + 1))
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}
