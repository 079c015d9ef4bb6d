package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Block is a batch of trials that shared a process and a moment, and so may
// resemble each other more than they resemble the trials of another block.
type Block struct{ Failures, Trials int }

// Estimate is a failure rate measured in blocks.
type Estimate struct {
	Blocks   int     `json:"blocks"`
	Trials   int     `json:"trials"`
	Failures int     `json:"failures"`
	Rate     float64 `json:"rate"`
	Interval
	// DesignEffect is how many trials are worth one independent trial.
	DesignEffect float64 `json:"design_effect"`
	// AssumesIndependence is set when the blocks cannot show how trials hang
	// together: there is only one, or every trial had the same outcome.
	AssumesIndependence bool `json:"assumes_independence"`

	// Conditions take turns within a run, so what lasts the whole run falls on
	// both. Comparisons use this interval, design effect and degrees of freedom.
	withinRun          Interval
	inflation, freedom float64
}

// EffectiveTrials is the number of independent trials that would say as much.
func (e Estimate) EffectiveTrials() float64 { return float64(e.Trials) / e.DesignEffect }

// FromBlocks estimates a rate from blocks given in time order.
//
// The interval is Korn and Graubard's: Clopper–Pearson on the effective number
// of trials, shrunk further by a t quantile because that number is itself
// estimated. It is never narrower than Clopper–Pearson on the pooled trials.
func FromBlocks(blocks []Block) Estimate {
	e := Estimate{DesignEffect: 1, inflation: 1, freedom: math.Inf(1)}
	for _, b := range blocks {
		if b.Trials > 0 {
			e.Blocks++
			e.Trials += b.Trials
			e.Failures += b.Failures
		}
	}
	e.Interval = ClopperPearson(e.Failures, e.Trials)
	e.withinRun = e.Interval
	if e.Trials > 0 {
		e.Rate = float64(e.Failures) / float64(e.Trials)
	}
	if e.Blocks < 2 || e.Failures == 0 || e.Failures == e.Trials {
		e.AssumesIndependence = true
		return e
	}

	n, m := float64(e.Trials), float64(e.Blocks)
	variance, drift, freedom := varianceOfTotal(blocks, e.Rate)
	dispersion := variance / (n * e.Rate * (1 - e.Rate))
	// At the very worst a block is one trial, and that needs no estimating.
	worst := m / drift
	interval := func(designEffect float64) (i Interval, atWorst bool) {
		effective := n / designEffect * math.Pow(z/tQuantile(freedom), 2)
		wide := betaInterval(e.Rate*max(effective, worst), max(effective, worst), Alpha/2)
		return Interval{min(e.Low, wide.Low), max(e.High, wide.High)}, effective < worst
	}

	e.inflation, e.freedom = max(1, dispersion*drift), freedom
	beyondChance := max(0, dispersion-1-2*math.Sqrt(2/(m-1)))
	e.DesignEffect = min(e.inflation+lastingShare*m*beyondChance, max(e.inflation, n/worst))
	var atWorst bool
	if e.withinRun, atWorst = interval(e.inflation); atWorst {
		e.inflation, e.freedom = n/worst, math.Inf(1)
	}
	e.Interval, _ = interval(e.DesignEffect)
	return e
}

// lastingShare allows for moods of a machine that outlast a whole run, which no
// run can see. In real series of race trials, the variance between runs was 0.15
// to 0.24 of that between a run's blocks, and drift accounts for some of it.
const lastingShare = 0.15

// maxCorrelation caps the correlation between neighbouring blocks, whose effect on
// the variance has no bound as it nears 1.
const maxCorrelation = 0.8

// varianceOfTotal estimates the variance of the failure count from how far
// each block lies from the overall rate. It also returns the factor by which
// drift raises that variance, and the estimate's degrees of freedom.
func varianceOfTotal(blocks []Block, rate float64) (variance, drift, freedom float64) {
	var m, squares, fourths, lagged, previous, failing, passing float64
	for _, b := range blocks {
		if b.Trials == 0 {
			continue
		}
		residual := float64(b.Failures) - rate*float64(b.Trials)
		m++
		failing += float64(min(1, b.Failures))
		passing += float64(min(1, b.Trials-b.Failures))
		squares += residual * residual
		fourths += math.Pow(residual, 4)
		lagged += residual * previous
		previous = residual
	}
	if squares < 1e-9 {
		return 0, 1, m - 1
	}
	// A machine drifts, so neighbouring blocks are alike and count for less.
	// The 1/m undoes the estimate's bias below zero.
	correlation := min(max(lagged/squares+1/m, 0), maxCorrelation)
	drift = (1 + correlation) / (1 - correlation)

	// When a few bursts hold most failures, the variance rests on those few.
	// This is Satterthwaite's rule, 2/CV² of the variance, from the kurtosis.
	// It also cannot rest on more blocks than showed the rarer outcome.
	kurtosis := m * fourths / (squares * squares)
	return squares * m / (m - 1), drift, min(m-1, 2*m/max(kurtosis-1, 1), failing, passing)
}

func tQuantile(freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1 - Alpha/2)
}
