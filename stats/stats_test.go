package stats

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/testkit"
)

var sixPlaces = cmpopts.EquateApprox(0, 1e-6)

func TestReferenceIntervals(t *testing.T) {
	for _, c := range []struct {
		failures, trials int
		wilson, exact    Interval
	}{
		{385, 4000, Interval{0.087494, 0.105781}, Interval{0.087282, 0.105812}},
		{18, 4000, Interval{0.002848, 0.007102}, Interval{0.002669, 0.007103}},
		{218, 300, Interval{0.673607, 0.773994}, Interval{0.672490, 0.776304}},
		{0, 300, Interval{0, 0.012643}, Interval{0, 0.012221}},
		{8, 8, Interval{0.675592, 1}, Interval{0.630583, 1}},
		{1, 29, Interval{0.006113, 0.171755}, Interval{0.000873, 0.177644}},
		{0, 0, Interval{0, 1}, Interval{0, 1}},
	} {
		testkit.Equal(t, Wilson(c.failures, c.trials), c.wilson, sixPlaces)
		testkit.Equal(t, ClopperPearson(c.failures, c.trials), c.exact, sixPlaces)
	}
}

func TestSampleSizes(t *testing.T) {
	testkit.Equal(t, CleanRunsFor(0.01), 299)
	testkit.Equal(t, CleanRunsFor(0.001), 2995)
	testkit.Equal(t, UpperBound(0, 8), 0.312344, sixPlaces)
	testkit.Equal(t, TrialsToTell(0.1, 0.2, 1), 199)
	testkit.Equal(t, TrialsToTell(0.1, 0.2, 10), 1990)
}

func TestCorrections(t *testing.T) {
	testkit.Equal(t, Holm([]float64{0.04, 0.01, 0.03, 0.9}), []float64{0.09, 0.04, 0.09, 0.9}, sixPlaces)
	testkit.Equal(t, Fisher(Block{1, 4}, Block{3, 4}), 17.0/70, sixPlaces)
	testkit.Equal(t, Fisher(Block{3, 4}, Block{0, 4}), 1, sixPlaces)
}

// overdispersed draws a full run's 25 blocks of 200 trials, whose rates follow a beta
// distribution with the given mean and design effect.
func overdispersed(source rand.Source, rate, designEffect float64) []Block {
	const size = 200
	weight := (size-1)/(designEffect-1) - 1
	rates := distuv.Beta{Alpha: rate * weight, Beta: (1 - rate) * weight, Src: source}
	random := rand.New(source)
	blocks := make([]Block, 25)
	for i := range blocks {
		blocks[i].Trials = size
		p := rates.Rand()
		for range size {
			if random.Float64() < p {
				blocks[i].Failures++
			}
		}
	}
	return blocks
}

func TestCoverageWithOverdispersedBlocks(t *testing.T) {
	const runs = 1000
	source := rand.NewPCG(1, 2)
	for _, designEffect := range []float64{1.1, 10, 20, 40} {
		for _, rate := range []float64{0.01, 0.03, 0.1, 0.3, 0.7} {
			var held, heldByWilson int
			for range runs {
				e := FromBlocks(overdispersed(source, rate, designEffect))
				if e.Contains(rate) {
					held++
				}
				if Wilson(e.Failures, e.Trials).Contains(rate) {
					heldByWilson++
				}
			}
			t.Logf("design effect %4.1f, rate %4.2f: held in %d of %d runs, Wilson in %d", designEffect, rate, held, runs, heldByWilson)
			if held < runs*93/100 {
				t.Errorf("design effect %v, rate %v: coverage is below 93%%", designEffect, rate)
			}
		}
	}
}

func TestCompareKeepsItsLevelAndHasPower(t *testing.T) {
	source := rand.NewPCG(3, 4)
	significant := func(a, b float64) (count int) {
		for range 500 {
			if Compare(FromBlocks(overdispersed(source, a, 20)), FromBlocks(overdispersed(source, b, 20))).P < Alpha {
				count++
			}
		}
		return count
	}
	for _, rate := range []float64{0.01, 0.3} {
		if n := significant(rate, rate); n > 25 {
			t.Errorf("equal rates of %v differed in %d of 500 runs", rate, n)
		}
	}
	if n := significant(0.3, 0.05); n < 475 {
		t.Errorf("30%% and 5%% differed in only %d of 500 runs", n)
	}
}

func TestOneBurstIsWorthLessThanScatteredFailures(t *testing.T) {
	burst := slices.Repeat([]Block{{0, 200}}, 20)
	burst[7].Failures = 100
	bursty, even := FromBlocks(burst), FromBlocks(slices.Repeat([]Block{{5, 200}}, 20))
	if even.DesignEffect != 1 || bursty.DesignEffect < 50 || bursty.High < 4*even.High {
		t.Errorf("bursty %+v, even %+v", bursty, even)
	}
}

var anyBlocks = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Block {
	trials := rapid.IntRange(0, 50000).Draw(t, "trials")
	return Block{rapid.IntRange(0, trials).Draw(t, "failures"), trials}
}), 0, 30)

func TestBlockIntervalHoldsTheBinomialOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := FromBlocks(anyBlocks.Draw(t, "blocks"))
		exact := ClopperPearson(e.Failures, e.Trials)
		if !e.Contains(exact.Low) || !e.Contains(exact.High) || !e.Contains(e.Rate) || e.Low < 0 || e.High > 1 {
			t.Fatalf("%+v does not hold %+v", e, exact)
		}
	})
}

func TestCompareIsSymmetric(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := FromBlocks(anyBlocks.Draw(t, "a")), FromBlocks(anyBlocks.Draw(t, "b"))
		there, back := Compare(a, b), Compare(b, a)
		if there.P != back.P || there.P < 0 || there.P > 1 || there.Low != -back.High || !there.Contains(there.Difference) {
			t.Fatalf("there %+v, back %+v", there, back)
		}
	})
}

func TestPercentNeverRoundsToCertainty(t *testing.T) {
	for rate, want := range map[float64]string{0: "0%", 1: "100%", 1.0 / 6: "16.7%", 0.0045: "0.45%", 0.0002: "0.020%", 0.9998: "99.980%"} {
		testkit.Equal(t, Percent(rate), want)
	}
}
