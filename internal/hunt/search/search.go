// Package search shares one budget among packages, tests and strategies, and hands
// each failure that it sees to a diagnosis.
//
// Every strategy has a first turn for each test, which is a fixed list of plans.
// First turns go before all else, and a test that has had them all is searched.
package search

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Options says how to search.
type Options struct {
	// Budget is for all packages. Waiting for a build does not count, and the last
	// diagnoses may take a quarter more.
	Budget time.Duration
	// Overtime is how much longer the search may take to finish the first turns of
	// the Essential strategies.
	Overtime time.Duration
	// Strategies are all of them unless set, and Essential only Stalls. A search does
	// not end early before the essential ones have had their turn.
	Strategies, Essential []Strategy
	// StopAtFirst ends the search at the first finding that is not remote.
	StopAtFirst bool
	// StopWhenSearched leaves out the later turns.
	StopWhenSearched bool

	MaxStall time.Duration
	// RemoteFrom is the margin from which a failure is remote.
	RemoteFrom time.Duration
	// Match, if set, accepts the failures that the user has asked for.
	Match func(importPath string, f trial.Failure) bool
	// Clues has, by package, what a log shows of those failures.
	Clues map[string][]Clue
	Seed  uint64
	// Shards, if more than one, share out the points of each test. Shard is taken modulo
	// Shards, so both 0 to N-1 and 1 to N name them all.
	Shard, Shards int
	// Memory, if set, has by package what earlier searches of the same code have done.
	// The search adds what it does.
	Memory map[string]*Memory
	// Earlier has runs that were made before the search, whose failures it looks into.
	Earlier  map[*pool.Pool][]trial.Outcome
	Progress func(done, total int)
}

// MatchText returns a Match for the failures whose text has a pattern.
func MatchText(pattern *regexp.Regexp) func(string, trial.Failure) bool {
	return func(_ string, f trial.Failure) bool { return pattern.MatchString(f.Text) }
}

// leastShare is the least time that is worth building a package a second time for.
const leastShare = time.Second

// Search searches the packages, one after another. The result holds what was found
// even if ctx ends. The error also names the packages that could not be searched.
func Search(ctx context.Context, pools []*pool.Pool, o Options) (*Result, error) {
	if o.Strategies == nil {
		o.Strategies = Strategies()
	}
	if o.Essential == nil {
		o.Essential = []Strategy{Stalls{}}
	}
	o.Shards = max(1, o.Shards)
	clock := newClock(o)
	var all []*scheduler
	for _, p := range pools {
		s := newScheduler(p, o, clock)
		defer s.close()
		all = append(all, s)
	}

	err := searchInRounds(ctx, all, clock, o)
	result := report(all, clock, o)
	result.Interrupted = ctx.Err() != nil
	for _, s := range all {
		err = errors.Join(err, s.err)
		s.remember()
	}
	return result, err
}

// searchInRounds gives each package a share by its number of tests. What one does
// not need goes to those after it, and then to those that were left unfinished.
func searchInRounds(ctx context.Context, all []*scheduler, clock *clock, o Options) error {
	waiting := firstRound(all, clock, o)
	clock.allowance = allowanceFor(o.Budget+o.Overtime, weightOf(waiting))
	for ; len(waiting) > 0; waiting = nextRound(all, clock, o) {
		for i, s := range waiting {
			othersAreUnfinished := slices.ContainsFunc(all, func(other *scheduler) bool {
				return other != s && other.canUseMoreTime() && other.isUnfinished()
			})
			err := s.search(ctx, clock.shareOf(s.weight(), weightOf(waiting[i:]), othersAreUnfinished || o.StopWhenSearched))
			if len(all) > 1 {
				s.Release()
			}
			if err != nil || o.StopAtFirst && s.hasUrgentFinding() {
				return err
			}
		}
		if len(all) == 1 {
			break
		}
	}
	return nil
}

// firstRound has every package that is unfinished. If their shares would be too short to
// get beyond an earlier search, it has only those that are new.
func firstRound(all []*scheduler, clock *clock, o Options) []*scheduler {
	waiting := slices.DeleteFunc(slices.Clone(all), func(s *scheduler) bool { return s.err != nil || !s.isUnfinished() })
	if len(waiting) > max(1, int(clock.left()/leastShare)) {
		waiting = slices.DeleteFunc(waiting, func(s *scheduler) bool { return s.isResumed })
	}
	if len(waiting) == 0 {
		return nextRound(all, clock, o)
	}
	return waiting
}

// nextRound returns the packages that get what is left of the budget: unfinished
// ones, the closest to their end first, or else all that have more to try.
func nextRound(all []*scheduler, clock *clock, o Options) []*scheduler {
	waiting := slices.DeleteFunc(slices.Clone(all), func(s *scheduler) bool { return !s.canUseMoreTime() })
	// There may be time for only some, which should not be the same ones every night.
	rand.New(rand.NewPCG(o.Seed, 0)).Shuffle(len(waiting), func(i, j int) { waiting[i], waiting[j] = waiting[j], waiting[i] })
	if o.StopWhenSearched || slices.ContainsFunc(waiting, (*scheduler).isUnfinished) {
		waiting = slices.DeleteFunc(waiting, func(s *scheduler) bool { return !s.isUnfinished() })
	}
	slices.SortStableFunc(waiting, func(a, b *scheduler) int { return cmp.Compare(a.workLeft(), b.workLeft()) })
	return waiting[:min(len(waiting), int(clock.left().Round(leastShare)/leastShare))]
}

// weight is the number of tests that are not yet searched, or else of all.
func (s *scheduler) weight() (tests int) {
	for _, t := range s.survey.tests {
		if !s.survey.hasHadFirstTurns(t, false) {
			tests++
		}
	}
	return cmp.Or(tests, len(s.Selected))
}

func weightOf(packages []*scheduler) (tests int) {
	for _, s := range packages {
		tests += s.weight()
	}
	return tests
}
