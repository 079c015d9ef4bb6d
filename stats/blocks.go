package stats

import (
	"math"
	"slices"
)

// Block is a batch of trials that shared a process and a moment, and so may
// resemble each other more than they resemble the trials of another block.
type Block struct{ Failures, Trials int }

// Estimate is a failure rate measured in blocks. Its interval is Korn and
// Graubard's: Clopper–Pearson on the effective number of trials.
type Estimate struct {
	Blocks   int     `json:"blocks"`
	Trials   int     `json:"trials"`
	Failures int     `json:"failures"`
	Rate     float64 `json:"rate"`
	Interval
	// DesignEffect is how many trials count as one independent trial. It is at least 1.
	DesignEffect float64 `json:"design_effect"`
	// EffectiveTrials is Trials over DesignEffect. It and Rate alone give the interval.
	EffectiveTrials float64 `json:"effective_trials"`

	// Conditions take turns within a run, so what lasts the whole run falls on
	// both. Comparisons use this design effect, and its degrees of freedom.
	withinRun, freedom float64
}

// IntervalAt returns the interval that misses the true rate with probability alpha.
func (e Estimate) IntervalAt(alpha float64) Interval {
	return betaInterval(e.Rate*e.EffectiveTrials, e.EffectiveTrials, alpha/2)
}

// FromSeries estimates a rate from blocks in time order that stand for the whole
// period of interest, as the runs of a CI job do.
func FromSeries(blocks []Block) Estimate {
	s := spreadOf(blocks)
	return s.estimate(s.borrowedBurst(nil), 0)
}

// FromRun estimates the rates of cells that one run has measured side by side, and
// whose failures cluster in a like way. Each cell's blocks are in time order.
func FromRun(cells ...[]Block) []Estimate {
	spreads := make([]spread, len(cells))
	for i, blocks := range cells {
		spreads[i] = spreadOf(blocks)
	}
	estimates := make([]Estimate, len(cells))
	for i, s := range spreads {
		neighbours := slices.Concat(spreads[:i], spreads[i+1:])
		estimates[i] = s.estimate(s.borrowedBurst(neighbours), lastingShare)
	}
	return estimates
}

const (
	// lastingShare allows for a machine that stays fast or slow for longer than a run,
	// which the blocks of one run cannot show. It is the variance between runs, as a
	// share of that between a run's blocks. docs/measurements.md has its check.
	lastingShare = 0.15
	// unseenBursts is the weight of a borrowed burst size against a cell's own failures.
	// With less, a first failure could lower the upper bound.
	unseenBursts = 3
)

// borrowedBurst returns how many failures tend to come together, judging by other
// cells. A cell with few failures cannot tell: it may have missed a burst by luck.
func (s spread) borrowedBurst(neighbours []spread) float64 {
	// With no evidence, it is halfway, as a ratio, between one failure and a whole block.
	assumed := math.Sqrt(s.blockSize())
	var weightedSum, weights float64
	for _, n := range neighbours {
		if n.blocks > 1 && n.telling > 0 {
			burst := n.variance / n.binomialVariance()
			// It counts for one burst at most, since what is steady under one load can come in bursts under another.
			weight := min(n.binomialVariance(), max(burst, assumed))
			weightedSum, weights = weightedSum+weight*burst, weights+weight
		}
	}
	if weights == 0 {
		return assumed
	}
	return min(max(1, blend(weightedSum/weights, weights, assumed)), s.blockSize())
}

// blend returns the mean of a design effect and that of a few unseen bursts. The weight
// is in failures, so the more there are, the more their own design effect decides.
func blend(designEffect, weight, burst float64) float64 {
	unseen := unseenBursts * burst
	return (weight*designEffect + unseen*burst) / (weight + unseen)
}

func (s spread) estimate(burst, lasting float64) Estimate {
	e := Estimate{Blocks: s.blocks, Trials: s.trials, Failures: s.failures, Rate: s.rate()}
	own := s.ownDesignEffect(lasting) * widening(float64(s.blocks-1))
	e.DesignEffect = max(1, blend(min(own, s.worstDesignEffect()), s.binomialVariance(), burst))
	e.EffectiveTrials = float64(s.trials) / e.DesignEffect
	e.Interval = e.IntervalAt(Alpha)

	e.withinRun, e.freedom = s.ownDesignEffect(0), s.freedom
	if worst := s.worstDesignEffect(); e.withinRun*widening(e.freedom) >= worst {
		// The worst case is known and not estimated, so it needs no widening.
		e.withinRun, e.freedom = worst, plentyOfFreedom
	}
	return e
}
