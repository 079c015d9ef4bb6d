package stats

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// A simulated cell is as large as one of a full run.
const blocksInCell, blockSize = 25, 200

// drawCell draws a cell, with a rate of its own for each block.
func drawCell(source rand.Source, rateOfBlock func() float64) []Block {
	blocks := make([]Block, blocksInCell)
	for i := range blocks {
		blocks[i].Trials = blockSize
		switch rate := rateOfBlock(); {
		case rate >= 1:
			blocks[i].Failures = blockSize
		case rate > 1e-12:
			blocks[i].Failures = int(distuv.Binomial{N: blockSize, P: rate, Src: source}.Rand())
		}
	}
	return blocks
}

// overdispersed draws rates from a beta distribution with the given mean and design effect.
func overdispersed(source rand.Source, rate, designEffect float64) []Block {
	weight := (blockSize-1)/(designEffect-1) - 1
	return drawCell(source, distuv.Beta{Alpha: rate * weight, Beta: (1 - rate) * weight, Src: source}.Rand)
}

// bursty draws a cell in which a share of the blocks has a burst of about some size.
// The other blocks have no failure.
func bursty(source rand.Source, share, size float64) []Block {
	random := rand.New(source)
	return drawCell(source, func() float64 {
		if random.Float64() < share {
			return size / blockSize
		}
		return 0
	})
}

const leastCoverage = 0.93

// coverage draws runs of some cells each, and returns the share of intervals that hold the rate.
func coverage(t *testing.T, name string, cellsInRun int, rate float64, draw func() []Block) float64 {
	t.Helper()
	var held, heldByWilson, total int
	for total < 1000 {
		cells := make([][]Block, cellsInRun)
		for i := range cells {
			cells[i] = draw()
		}
		for _, e := range FromRun(cells...) {
			total++
			if e.Contains(rate) {
				held++
			}
			if Wilson(e.Failures, e.Trials).Contains(rate) {
				heldByWilson++
			}
		}
	}
	t.Logf("%s, %d in a run: held in %d of %d cells, Wilson in %d", name, cellsInRun, held, total, heldByWilson)
	return float64(held) / float64(total)
}

func TestCoverageWithOverdispersedBlocks(t *testing.T) {
	source := rand.NewPCG(1, 2)
	for _, designEffect := range []float64{1.1, 10, 20, 40} {
		for _, rate := range []float64{0.001, 0.003, 0.01, 0.02, 0.03, 0.1, 0.3, 0.7} {
			for _, cellsInRun := range []int{1, 6} {
				name := fmt.Sprintf("design effect %v, rate %v", designEffect, rate)
				draw := func() []Block { return overdispersed(source, rate, designEffect) }
				if coverage(t, name, cellsInRun, rate, draw) < leastCoverage {
					t.Errorf("%s, %d in a run: coverage is too low", name, cellsInRun)
				}
			}
		}
	}
}

func TestCoverageWithRareBursts(t *testing.T) {
	source := rand.NewPCG(5, 6)
	for _, size := range []float64{5, 20, 40, 100, 200} {
		for _, share := range []float64{0.005, 0.01, 0.02, 0.04, 0.08, 0.16} {
			for _, cellsInRun := range []int{1, 6, 18} {
				name := fmt.Sprintf("bursts of %v in %v of the blocks", size, share)
				held := coverage(t, name, cellsInRun, share*size/blockSize, func() []Block { return bursty(source, share, size) })
				// A lone cell with no failure has nothing to tell it of bursts larger than it assumes.
				isPastTheLimit := cellsInRun == 1 && size > blockSize/10
				if held < leastCoverage && !isPastTheLimit {
					t.Errorf("%s, %d in a run: coverage is too low", name, cellsInRun)
				}
			}
		}
	}
}

// This is a command that fails steadily under one load, and in rare bursts under another.
func TestCoverageOfBurstsBesideSteadyFailures(t *testing.T) {
	const runs = 1000
	source := rand.NewPCG(7, 8)
	for _, steadyCells := range []int{1, 6} {
		for _, size := range []float64{5, 10, 20} {
			for _, share := range []float64{0.005, 0.01, 0.02, 0.04, 0.08, 0.16} {
				held := 0
				for range runs {
					steady := slices.Repeat([]spread{spreadOf(overdispersed(source, 0.5, 1.1))}, steadyCells)
					cell := spreadOf(bursty(source, share, size))
					if cell.estimate(cell.borrowedBurst(steady), lastingShare).Contains(share * size / blockSize) {
						held++
					}
				}
				t.Logf("bursts of %v in %v of the blocks, beside %d steady: held in %d of %d runs", size, share, steadyCells, held, runs)
				isPastTheLimit := size > 10 // steady neighbours make the assumed burst smaller
				if held < leastCoverage*runs && !isPastTheLimit {
					t.Errorf("bursts of %v in %v of the blocks, beside %d steady: coverage is too low", size, share, steadyCells)
				}
			}
		}
	}
}

func TestCompareKeepsItsLevelAndHasPower(t *testing.T) {
	source := rand.NewPCG(3, 4)
	significant := func(a, b float64) (count int) {
		for range 500 {
			pair := FromRun(overdispersed(source, a, 20), overdispersed(source, b, 20))
			if Compare(pair[0], pair[1]).P < Alpha {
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
