package search

import (
	"fmt"
	"hash/fnv"
	"iter"
	"path/filepath"
	"slices"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Stalls holds up a goroutine at one point of a test.
type Stalls struct{}

// Profile gives stalls the most time, since they find the most and name a line.
func (Stalls) Profile() Profile { return Profile{Name: "injected delays", Scope: EachTest, Share: 12} }

// A pass tries one kind of stall at each of some points.
type pass struct {
	at     func(Reach) bool
	hits   func(Reach) (first, last int, applies bool)
	isLong bool
	// pack, if set, is how many of the stalls share a run. The pass is left out if it has
	// fewer than least.
	pack, least int
}

func conflicting(r Reach) bool { return !r.AtStartUp && r.Conflicts }
func near(r Reach) bool        { return !r.AtStartUp && !r.Conflicts && r.Distance != inject.Far }
func nearInTest(r Reach) bool  { return near(r) && r.InTest() }
func far(r Reach) bool         { return r.AtStartUp || !r.Conflicts && r.Distance == inject.Far }

func firstHit(r Reach) (int, int, bool)  { return r.First, r.First, true }
func secondHit(r Reach) (int, int, bool) { return r.First + 1, r.First + 1, r.First+1 < r.Last }
func thirdHit(r Reach) (int, int, bool)  { return r.First + 2, r.First + 2, r.First+2 < r.Last }
func lastHit(r Reach) (int, int, bool)   { return r.Last, r.Last, r.First < r.Last }

func everyHit(r Reach) (int, int, bool) {
	const most = 64
	return r.First, min(r.Last, r.First+most-1), r.First < r.Last
}

// Short stalls go first, because they are cheap and their failures are the urgent ones.
// One stall can hide what the next would show, so each conflict also gets runs of its own.
var (
	firstPasses = []pass{
		{at: conflicting, hits: firstHit, pack: 8, least: 24},
		{at: conflicting, hits: firstHit}, {at: conflicting, hits: lastHit}, {at: conflicting, hits: everyHit},
		{at: near, hits: firstHit, pack: 32},
		{at: conflicting, hits: firstHit, isLong: true}, {at: conflicting, hits: lastHit, isLong: true},
	}
	laterPasses = []pass{
		{at: conflicting, hits: secondHit}, {at: near, hits: firstHit}, {at: near, hits: lastHit}, {at: near, hits: everyHit},
		{at: near, hits: secondHit}, {at: near, hits: firstHit, isLong: true}, {at: conflicting, hits: thirdHit},
		{at: conflicting, hits: secondHit, isLong: true}, {at: near, hits: lastHit, isLong: true},
		{at: far, hits: firstHit}, {at: far, hits: lastHit}, {at: far, hits: firstHit, isLong: true},
	}
)

// First stalls the points at which the scheduler is most likely to matter.
func (Stalls) First(k Known) []trial.Plan { return slices.Collect(sweep(k, k.Reached, firstPasses)) }

// Later stalls the other points.
func (Stalls) Later(k Known) iter.Seq[trial.Plan] { return sweep(k, k.Reached, laterPasses) }

func sweep(k Known, points []Reach, passes []pass) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		points := pointsOfShard(k, points)
		for _, p := range passes {
			for _, plan := range p.plans(k, points) {
				if !yield(plan) {
					return
				}
			}
		}
	}
}

func (p pass) plans(k Known, points []Reach) (plans []trial.Plan) {
	length := k.ShortStall()
	if p.isLong {
		if length == k.MaxStall {
			return nil
		}
		length = k.MaxStall
	}
	if p.pack > 0 {
		// A long set-up, such as that of a Ginkgo suite, must not keep the rest waiting.
		points = slices.SortedStableFunc(slices.Values(points), func(a, b Reach) int { return a.BeforeGoroutines - b.BeforeGoroutines })
	}
	var stalls []inject.Hold
	for _, r := range points {
		if first, last, applies := p.hits(r); applies && p.at(r) {
			stalls = append(stalls, inject.Stall(r.Number, first, last, length))
		}
	}
	if len(stalls) < p.least {
		return nil
	}
	for group := range slices.Chunk(stalls, max(p.pack, 1)) {
		if plan := stalling(k, group...); isPack(plan) || len(group) == 1 {
			plans = append(plans, plan.HeldInAll(min(plan.TimeHeld(), k.MaxStall)))
		} else {
			plans = append(plans, stalling(k, group[0]), stalling(k, group[1]))
		}
	}
	return plans
}

func pointsOfShard(k Known, points []Reach) []Reach {
	if k.shards == 1 {
		return points
	}
	return keep(points, func(r Reach) bool {
		key := fnv.New64a()
		fmt.Fprint(key, k.Tests, filepath.Base(r.Path), r.Line, r.Statement)
		return k.IsMine(key.Sum64() >> 16) // the low bits follow the last byte too closely
	})
}

func stalling(k Known, holds ...inject.Hold) trial.Plan {
	return trial.Plan{Tests: k.Tests, Instrumented: true, Probes: inject.Probes{Holds: holds}}
}
