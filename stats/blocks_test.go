package stats

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/testkit"
)

func cellsOf(size *rapid.Generator[int]) *rapid.Generator[[]Block] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Block {
		trials := size.Draw(t, "trials")
		return Block{rapid.IntRange(0, trials).Draw(t, "failures"), trials}
	}), 0, 30)
}

var anyCell = cellsOf(rapid.IntRange(0, 50000))

// setting is the shape of a cell, and the cells measured beside it.
type setting struct {
	blocks, size int
	neighbours   [][]Block
}

var anySetting = rapid.Custom(func(t *rapid.T) setting {
	s := setting{blocks: rapid.IntRange(5, 30).Draw(t, "blocks"), size: rapid.IntRange(2, 2000).Draw(t, "size")}
	s.neighbours = rapid.SliceOfN(cellsOf(rapid.Just(s.size)), 0, 3).Draw(t, "neighbours")
	if rapid.Bool().Draw(t, "beside independent trials") {
		s.neighbours = append(s.neighbours, s.dealt(s.blocks*s.size/2, 1, nil))
	}
	return s
})

// dealt returns a cell whose failures have been dealt out like cards, some at a time,
// to the blocks in the given order or else in their own.
func (s setting) dealt(times, atATime int, order []int) []Block {
	blocks := slices.Repeat([]Block{{0, s.size}}, s.blocks)
	for i := range times {
		block := i % s.blocks
		if order != nil {
			block = order[block]
		}
		blocks[block].Failures += atATime
	}
	return blocks
}

func (s setting) estimate(blocks []Block) Estimate {
	return FromRun(append([][]Block{blocks}, s.neighbours...)...)[0]
}

func (s setting) anyOrder(t *rapid.T) []int {
	order := make([]int, s.blocks)
	for i := range order {
		order[i] = i
	}
	return rapid.Permutation(order).Draw(t, "order")
}

func checkRise(t *rapid.T, fewer, more Estimate) {
	const rounding = 1e-12 // a bound can be as good as 0 or 1
	lowRises, highRises := more.Low > fewer.Low || fewer.Low < rounding, more.High > fewer.High || more.High > 1-rounding
	if !lowRises || !highRises {
		t.Fatalf("%d failures give %g to %g, and %d give %g to %g", fewer.Failures, fewer.Low, fewer.High, more.Failures, more.Low, more.High)
	}
}

func TestBothBoundsRiseWithFailuresThatAreSpreadEvenly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anySetting.Draw(t, "setting")
		order := s.anyOrder(t)
		failures := rapid.IntRange(0, s.blocks*s.size-2).Draw(t, "failures")
		checkRise(t, s.estimate(s.dealt(failures, 1, order)), s.estimate(s.dealt(failures+1, 1, order)))
	})
}

// The bursts are spaced out, since a row of them is also a sign of drift.
func TestBothBoundsRiseWithTheNumberOfLikeBursts(t *testing.T) {
	const spacing = 3
	rapid.Check(t, func(t *rapid.T) {
		s := anySetting.Draw(t, "setting")
		var spaced []int
		for block := 0; block < s.blocks; block += spacing {
			spaced = append(spaced, block)
		}
		bursts, size := rapid.IntRange(0, len(spaced)-1).Draw(t, "bursts"), rapid.IntRange(1, s.size).Draw(t, "size")
		checkRise(t, s.estimate(s.dealt(bursts, size, spaced)), s.estimate(s.dealt(bursts+1, size, spaced)))
	})
}

func TestBothBoundsRiseAsOneBurstGrows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anySetting.Draw(t, "setting")
		order, size := s.anyOrder(t), rapid.IntRange(0, s.size-1).Draw(t, "size")
		checkRise(t, s.estimate(s.dealt(1, size, order)), s.estimate(s.dealt(1, size+1, order)))
	})
}

func TestOneFailureAtMostTriplesTheBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anySetting.Draw(t, "setting")
		none, one := s.estimate(s.dealt(0, 1, nil)), s.estimate(s.dealt(1, 1, s.anyOrder(t)))
		if one.High <= none.High || one.High > 3*none.High {
			t.Fatalf("no failure gives %v, and one gives %v", none.High, one.High)
		}
	})
}

// "Many" is at least the burst that a cell with no failure allows for.
func TestManyFailuresHaveALowerBoundAboveZero(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anySetting.Draw(t, "setting")
		blocks := cellsOf(rapid.Just(s.size)).Draw(t, "blocks")
		e, burst := s.estimate(blocks), s.estimate(s.dealt(0, 1, nil)).DesignEffect
		// One independent failure has a lower bound of a fortieth of its rate.
		if float64(e.Failures) >= burst && e.Low < e.Rate/41 {
			t.Fatalf("%+v", e)
		}
	})
}

func TestTheIntervalIsThatOfTheEffectiveTrials(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cells := rapid.SliceOfN(anyCell, 1, 3).Draw(t, "cells")
		for _, e := range append(FromRun(cells...), FromSeries(cells[0])) {
			textbook := betaInterval(e.Rate*e.EffectiveTrials, e.EffectiveTrials, Alpha/2)
			if e.Interval != textbook || math.Abs(e.EffectiveTrials*e.DesignEffect-float64(e.Trials)) > 1e-6 {
				t.Fatalf("%+v", e)
			}
			const rounding = 1e-9
			exact := ClopperPearson(e.Failures, e.Trials)
			if !e.Contains(e.Rate) || e.Low < 0 || e.Low > exact.Low+rounding || e.High < exact.High-rounding || e.High > 1 {
				t.Fatalf("%+v does not hold %+v", e, exact)
			}
		}
	})
}

func TestACellWithNoFailureBorrowsTheBurstsOfItsNeighbours(t *testing.T) {
	s := setting{blocks: 25, size: 200}
	none, even, inBursts := s.dealt(0, 1, nil), s.dealt(2500, 1, nil), s.dealt(5, 60, nil)
	beside := func(count int, neighbour []Block) float64 {
		s.neighbours = slices.Repeat([][]Block{neighbour}, count)
		return s.estimate(none).DesignEffect
	}
	testkit.Equal(t, beside(0, nil), math.Sqrt(200), sixPlaces)
	rising := []float64{beside(12, even), 4, beside(1, even), beside(0, nil), beside(1, inBursts), 40, beside(12, inBursts)}
	if !slices.IsSorted(rising) {
		t.Errorf("the design effects are %v", rising)
	}
}

func TestOneBurstSaysLessThanScatteredFailures(t *testing.T) {
	s := setting{blocks: 20, size: 200}
	if burst, even := FromSeries(s.dealt(1, 100, nil)), FromSeries(s.dealt(100, 1, nil)); burst.High < 2*even.High {
		t.Errorf("one burst %+v, even %+v", burst, even)
	}
}

func TestAStreakOfSingleTrialsSaysLessThanScatteredOnes(t *testing.T) {
	streak, scattered := slices.Repeat([]Block{{0, 1}}, 100), slices.Repeat([]Block{{0, 1}}, 100)
	for i := range 10 {
		streak[40+i].Failures, scattered[10*i].Failures = 1, 1
	}
	testkit.Equal(t, FromSeries(scattered).Interval, ClopperPearson(10, 100), sixPlaces)
	if e := FromSeries(streak); e.DesignEffect < 5 {
		t.Errorf("%+v", e)
	}
}

func TestCompareIsSymmetric(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pair := FromRun(anyCell.Draw(t, "a"), anyCell.Draw(t, "b"))
		there, back := Compare(pair[0], pair[1]), Compare(pair[1], pair[0])
		if there.P != back.P || there.P < 0 || there.P > 1 || there.Low != -back.High || !there.Contains(there.Difference) {
			t.Fatalf("there %+v, back %+v", there, back)
		}
	})
}
