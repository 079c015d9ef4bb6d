package hunt

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
)

const (
	// ShortestStall is about the least that a system can sleep.
	ShortestStall = 50 * time.Microsecond
	// maxStalledHits bounds how many hits of one point a run stalls.
	maxStalledHits = 64
)

// A pass tries one kind of delay at each point of one distance.
type pass struct {
	distance inject.Distance
	hits     func(total int) (first, last int)
	long     bool
	rank     int
}

// Short stalls go first, because they are cheap and their failures are the
// urgent ones. A longer distance costs a pass as much as being a long stall.
var passes = func() (all []pass) {
	nth := func(n int) func(int) (int, int) {
		return func(total int) (int, int) {
			if n > 1 && n >= total { // the pass over last hits has it
				return 0, 0
			}
			return n, n
		}
	}
	several := func(hits func(int) (int, int)) func(int) (int, int) {
		return func(total int) (int, int) {
			if total < 2 {
				return 0, 0
			}
			return hits(total)
		}
	}
	last := several(func(total int) (int, int) { return total, total })
	every := several(func(total int) (int, int) { return 1, min(total, maxStalledHits) })
	for distance := inject.Beside; distance <= inject.Far; distance++ {
		for _, p := range []pass{
			{hits: nth(1), rank: 0}, {hits: last, rank: 1}, {hits: every, rank: 2}, {hits: nth(2), rank: 3},
			{hits: nth(1), long: true, rank: 4}, {hits: last, long: true, rank: 6}, {hits: nth(3), rank: 7}, {hits: nth(2), long: true, rank: 8},
		} {
			p.distance, p.rank = distance, p.rank+[]int{0, 3, 10}[distance]
			all = append(all, p)
		}
	}
	slices.SortStableFunc(all, func(a, b pass) int { return cmp.Compare(a.rank, b.rank) })
	return all
}()

// coreRank is the last rank of the passes that a diagnosis waits for.
const coreRank = 7

// sweep hands out delays for one test: every pass in turn, then random ones.
type sweep struct {
	reached     map[int]int
	points      map[inject.Distance][]int
	all         []int
	short, most time.Duration
	pass, next  int
}

func newSweep(program *inject.Program, reached map[int]int, usual, most time.Duration, mine func(inject.Point) bool, random *rand.Rand) *sweep {
	s := &sweep{reached: reached, points: map[inject.Distance][]int{}, short: min(max(2*usual, 3*time.Millisecond), most), most: most}
	s.all = slices.DeleteFunc(slices.Sorted(maps.Keys(reached)), func(i int) bool { return !mine(program.Points[i]) })
	random.Shuffle(len(s.all), func(i, j int) { s.all[i], s.all[j] = s.all[j], s.all[i] })
	for _, i := range s.all {
		distance := program.Points[i].Distance
		s.points[distance] = append(s.points[distance], i)
	}
	return s
}

// coreDone reports whether the delays most likely to matter have been handed out.
func (s *sweep) coreDone() bool { return s.pass == len(passes) || passes[s.pass].rank > coreRank }

func (s *sweep) delays(random *rand.Rand) []inject.Delay {
	for ; s.pass < len(passes); s.pass, s.next = s.pass+1, 0 {
		p := passes[s.pass]
		for points := s.points[p.distance]; s.next < len(points) && (!p.long || s.short < s.most); {
			point := points[s.next]
			s.next++
			first, last := p.hits(s.reached[point])
			if d := s.delay(point, first, last, s.short); first > 0 && !p.long {
				return []inject.Delay{d}
			} else if first > 0 {
				return []inject.Delay{s.delay(point, first, last, s.most)}
			}
		}
	}
	if len(s.all) == 0 {
		return nil
	}
	delays := make([]inject.Delay, 1+random.IntN(2))
	for i := range delays {
		points := s.points[inject.Beside]
		if len(points) == 0 || random.IntN(3) == 0 {
			points = s.all
		}
		point := points[random.IntN(len(points))]
		hit := min(int(logUniform(random, 1, float64(s.reached[point]+1))), s.reached[point])
		stall := logUniform(random, float64(min(ShortestStall, s.most)), float64(s.most)) / float64(len(delays))
		delays[i] = s.delay(point, hit, hit, time.Duration(stall))
	}
	return delays
}

// delay keeps the sum over the hits within the cap.
func (s *sweep) delay(point, first, last int, d time.Duration) inject.Delay {
	d = min(d, s.most/time.Duration(last-first+1))
	return inject.Delay{Point: point, First: first, Last: last, For: twoFigures(d)}
}

func logUniform(random *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, random.Float64())
}

// twoFigures rounds a duration down to two significant figures.
func twoFigures(d time.Duration) time.Duration {
	unit := time.Microsecond
	for d >= 100*unit {
		unit *= 10
	}
	return d.Truncate(unit)
}
