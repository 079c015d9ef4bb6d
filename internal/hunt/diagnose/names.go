package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// namesOfGoroutines names those of some events. Several with one name are numbered in
// the order in which they were started.
func (e Evidence) namesOfGoroutines(trace inject.Trace, turns []turn) map[int]string {
	var numbers []int
	for _, t := range turns {
		numbers = append(numbers, t.Goroutine)
	}
	slices.Sort(numbers)
	names, count := map[int]string{}, map[string]int{}
	for _, goroutine := range slices.Compact(numbers) {
		name := e.nameOfGoroutine(trace, goroutine)
		count[name]++
		if names[goroutine] = name; count[name] > 1 {
			names[goroutine] = fmt.Sprintf("%s (no. %d)", name, count[name])
		}
	}
	return names
}

func (e Evidence) nameOfGoroutine(trace inject.Trace, goroutine int) string {
	began := slices.IndexFunc(trace.Events, func(event inject.Event) bool { return event.Kind == inject.TestBegan && event.Goroutine == goroutine })
	switch start := trace.StartedAt[goroutine]; {
	case goroutine == 0:
		return "a timer"
	case began >= 0 && trace.Events[began].Test != inject.IDOf(e.Failure.Name()) && e.testNamed(trace.Events[began].Test) != "":
		return "the goroutine of " + e.testNamed(trace.Events[began].Test)
	case strings.HasPrefix(start, "testing/"):
		return "the test's goroutine"
	case strings.HasPrefix(start, "time/"):
		return "the goroutine of a time.AfterFunc"
	case start != "":
		return "the goroutine started at " + start
	case goroutine == mainGoroutine:
		return "the main goroutine"
	default:
		return "a goroutine"
	}
}

func (e Evidence) testNamed(id inject.TestID) string {
	for _, name := range e.Plan.Tests {
		if test := trial.TopLevel(name); inject.IDOf(test) == id {
			return test
		}
	}
	for _, subtest := range e.Failing.Results[e.Failure.Test].Subtests {
		if inject.IDOf(subtest.Name) == id {
			return subtest.Name
		}
	}
	return ""
}
