package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// spread is how the failures of one cell lie over its blocks. Variances are those of
// the cell's number of failures.
type spread struct {
	blocks, trials, failures int
	// telling counts the blocks that had a failure, or those that had a pass if they are fewer.
	telling int
	// variance is estimated from the differences between blocks, and byChance is the
	// part of it that independent trials within each block would give.
	variance, byChance float64
	// correlation is that of neighbouring blocks, which a drifting machine makes alike.
	correlation float64
	// freedom is the degrees of freedom of variance.
	freedom float64
}

// maxCorrelation is a cap, since the effect on the variance has no bound near 1.
const maxCorrelation = 0.8

func spreadOf(blocks []Block) (s spread) {
	var failing, passing int
	for _, b := range blocks {
		if b.Trials > 0 {
			s.blocks++
			s.trials, s.failures = s.trials+b.Trials, s.failures+b.Failures
			failing, passing = failing+min(1, b.Failures), passing+min(1, b.Trials-b.Failures)
		}
		if b.Trials > 1 {
			s.byChance += float64(b.Failures) * float64(b.Trials-b.Failures) / float64(b.Trials-1)
		}
	}
	s.telling = min(failing, passing)

	var squares, fourths, lagged, previous float64
	for _, b := range blocks {
		if b.Trials > 0 {
			residual := float64(b.Failures) - s.rate()*float64(b.Trials)
			squares += residual * residual
			fourths += math.Pow(residual, 4)
			lagged += residual * previous
			previous = residual
		}
	}
	m := float64(s.blocks)
	s.freedom = m - 1
	if squares < 1e-9 {
		return s
	}
	s.variance = squares * m / (m - 1)
	// The 1/m undoes the estimate's bias below zero.
	s.correlation = min(max(lagged/squares+1/m, 0), maxCorrelation)
	// When a few bursts hold most failures, the variance rests on those few. This is
	// Satterthwaite's rule, from the kurtosis.
	kurtosis := m * fourths / (squares * squares)
	s.freedom = min(m-1, 2*m/max(kurtosis-1, 1), float64(s.telling))
	return s
}

func (s spread) rate() float64 { return float64(s.failures) / float64(max(1, s.trials)) }

func (s spread) blockSize() float64 { return max(1, float64(s.trials)/float64(max(1, s.blocks))) }

// binomialVariance is that of independent trials. For rare failures it is their number.
func (s spread) binomialVariance() float64 { return float64(s.trials) * s.rate() * (1 - s.rate()) }

// drift is the factor by which the correlation raises the variance of a sum.
func (s spread) drift() float64 { return (1 + s.correlation) / (1 - s.correlation) }

// ownDesignEffect is what the cell's own blocks show, with a share of their
// differences taken to last the whole run.
func (s spread) ownDesignEffect(lasting float64) float64 {
	if s.telling == 0 {
		return 1
	}
	// Only real differences between blocks can drift or last. Chance does neither.
	excess := max(0, s.variance-s.byChance)
	withinRun := max(1, (s.variance+excess*(s.drift()-1))/s.binomialVariance())
	// What lasts is not averaged out by more blocks, so its part grows with their number.
	twoStandardErrors := 2 * math.Sqrt(2/float64(max(1, s.blocks-1)))
	beyondChance := max(0, s.variance/s.binomialVariance()-1-twoStandardErrors)
	return withinRun + lasting*float64(s.telling)*beyondChance
}

// worstDesignEffect lets each block count as one trial, apart from drift, and all the
// failures together as one failure.
func (s spread) worstDesignEffect() float64 {
	return max(1, min(s.blockSize()*s.drift(), float64(min(s.failures, s.trials-s.failures))))
}

// widening is the factor on a variance that allows for its being an estimate.
func widening(freedom float64) float64 {
	if freedom < 1 {
		return math.Inf(1)
	}
	t := distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1 - Alpha/2)
	return t * t / (z * z)
}
