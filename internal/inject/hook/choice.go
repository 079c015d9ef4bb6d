//go:build go1.22

package hook

import (
	"math/bits"
	"sync/atomic"
)

// MapOffsets is the number of places at which a loop can start in a small map. A
// choice of a higher value is a seed, from which each loop gets an offset of its own.
const MapOffsets = 8

// Seeds is the number of sequences of random numbers. A choice of a higher value passes
// over one number of its sequence for each multiple of this.
const Seeds = 1 << 13

// choose returns the case that a select takes, the offset of a loop over a map, or
// the seed of a draw.
//
//go:norace
func choose(site *Site, kind Kind, detail int64) int64 {
	hit := min(atomic.AddInt32(&site.Chances[kind-ReadyCases], 1), MaxHits)
	for i := range shared.ChoiceCount {
		c := &shared.Choices[i]
		isHere := c.File == 0 || c.contain(site)
		if c.Kind != kind || !isHere || hit < c.FirstHit || hit > c.LastHit {
			continue
		}
		atomic.AddInt32(&c.Made, 1)
		switch {
		case kind == ReadyCases:
			return int64(firstReadyFrom(uint32(detail), c.Value))
		case kind == MapLoop && c.Value >= MapOffsets:
			return int64(mix(uint64(c.Value)<<32|uint64(hit)) >> 1)
		case kind == Draw: // two processes must not draw the same
			return int64(c.Value) + int64(earlierProcesses)*(Seeds/2+1)
		default:
			return int64(c.Value)
		}
	}
	return LeftToChance
}

func firstReadyFrom(ready uint32, wanted int32) int {
	if later := ready >> wanted << wanted; later != 0 {
		ready = later
	}
	return bits.TrailingZeros32(ready)
}

// mix is the last step of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
