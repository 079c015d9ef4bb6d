package gotest

import (
	"regexp"
	"slices"
	"strings"
)

// ChoosesSubtests reports whether the pattern, as -run, starts a test but only
// those of its subtests that match. The test may itself be a subtest.
func (p Pattern) ChoosesSubtests(test string) bool {
	names := strings.Split(test, "/")
	chooses := false
	for _, levels := range p.alternatives {
		if !matchAsFarAsBothGo(levels, names) {
			continue
		}
		if !slices.ContainsFunc(levels[min(len(names), len(levels)):], isFilter) {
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
// Its run must be closed, and must not have been drained.
func (a *Attempt) RanNoSubtest(run Pattern) bool {
	if a.Result != Pass {
		return false
	}
	for _, test := range a.Innermost() {
		if test.Result != Skip && !run.ChoosesSubtests(test.Test) {
			return false
		}
	}
	return true
}

// Subtests returns those of a top-level attempt, at any depth, in the order in which they started.
func (a *Attempt) Subtests() []*Attempt { return a.subtests }

// Innermost returns those subtests of a top-level attempt that have none of their
// own, or the attempt itself if it has none.
func (a *Attempt) Innermost() []*Attempt {
	if len(a.subtests) == 0 {
		return []*Attempt{a}
	}
	return WithoutParents(a.subtests, func(subtest *Attempt) string { return subtest.Test })
}

// WithoutParents returns those tests of a list that have no subtest in it.
func WithoutParents[T any](tests []T, nameOf func(T) string) []T {
	isParent := map[string]bool{}
	for _, test := range tests {
		// Every slash counts, since t.Run("a/b") adds two levels at once.
		name := nameOf(test)
		for i, c := range name {
			if c == '/' {
				isParent[name[:i]] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(tests), func(test T) bool { return isParent[nameOf(test)] })
}
