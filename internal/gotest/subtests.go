package gotest

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"
)

// ChoosesSubtests reports whether the pattern, as -run, starts a test but only
// those of its subtests that match. The test may itself be a subtest.
func (p Pattern) ChoosesSubtests(test string) bool {
	names := strings.Split(test, "/")
	chooses := false
	for _, levels := range p.alternatives {
		depth := min(len(names), len(levels))
		if !slices.EqualFunc(levels[:depth], names[:depth], (*regexp.Regexp).MatchString) {
			continue
		}
		if !slices.ContainsFunc(levels[depth:], isFilter) {
			return false // this alternative runs all the subtests, whatever the others say
		}
		chooses = true
	}
	return chooses
}

// isFilter is false for an empty level, as in "TestA/", which matches every name.
func isFilter(level *regexp.Regexp) bool { return level.String() != "" }

// RanNoSubtest reports whether a top-level attempt passed without testing anything:
// run, the -run pattern, chooses among its subtests and none of them ran, or it
// has subtests and all the innermost ones were skipped. A subtest below which
// the pattern found nothing has not run either.
//
// The run must be closed, and must not have been drained. Asking about all its
// attempts takes time in proportion to their number.
func (r *Run) RanNoSubtest(a *Attempt, run Pattern) bool {
	if a.Result != Pass {
		return false
	}
	for _, test := range innermostOf(a, r.subtestsByRoot()[a]) {
		if test.Result != Skip && !run.ChoosesSubtests(test.Test) {
			return false
		}
	}
	return true
}

// innermostOf returns the subtests that have none of their own, or root if it has none.
func innermostOf(root *Attempt, subtests []*Attempt) []*Attempt {
	if len(subtests) == 0 {
		return []*Attempt{root}
	}
	isParent := map[string]bool{}
	for _, subtest := range subtests {
		// Every slash counts, since t.Run("a/b") adds two levels at once.
		for i, c := range subtest.Test {
			if c == '/' {
				isParent[subtest.Test[:i]] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(subtests), func(a *Attempt) bool { return isParent[a.Test] })
}

// subtestIndex holds the subtests, at any depth, of each top-level attempt.
type subtestIndex map[*Attempt][]*Attempt

// subtestIndexes maps a weak.Pointer[Run] to its subtestIndex, for as long as the run lives.
var subtestIndexes sync.Map

// subtestsByRoot indexes a run once. The subtests of parallel tests are spread
// all over it, so to search for those of each test would take quadratic time.
func (r *Run) subtestsByRoot() subtestIndex {
	key := weak.Make(r)
	if index, found := subtestIndexes.Load(key); found {
		return index.(subtestIndex)
	}
	index := subtestIndex{}
	for _, a := range r.Attempts {
		if a.Root != a {
			index[a.Root] = append(index[a.Root], a)
		}
	}
	subtestIndexes.Store(key, index)
	runtime.AddCleanup(r, func(key weak.Pointer[Run]) { subtestIndexes.Delete(key) }, key)
	return index
}
