package gotest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

func TestChoosesSubtests(t *testing.T) {
	for _, c := range []struct {
		pattern, test string
		want          bool
	}{
		{"", "TestA", false},
		{"TestA", "TestA", false},
		{"TestA/x", "TestA", true},
		{"/x", "TestA", true},
		{"TestA/", "TestA", false},
		{"TestA//y", "TestA", true},
		{"TestB/x", "TestA", false},
		{"TestA/x|TestB", "TestA", true},
		{"TestA/x|TestA", "TestA", false},
		{"TestA/x", "TestA/x", false},
		{"TestA/x", "TestA/x/y", false},
		{"TestA/x/y", "TestA/x", true},
		{"TestA/x/y|TestA/z", "TestA/x", true},
	} {
		pattern, err := ParsePattern(c.pattern)
		testkit.Must(t, err)
		if got := pattern.ChoosesSubtests(c.test); got != c.want {
			t.Errorf("-run %q chooses subtests of %s: got %v", c.pattern, c.test, got)
		}
	}
}

// closedRun makes a run from events spelled "action:test".
func closedRun(events string) *Run {
	run := new(Run)
	for event := range strings.FieldsSeq(events) {
		action, test, _ := strings.Cut(event, ":")
		run.Add(Event{Action: action, Test: test})
	}
	run.Close(false)
	return run
}

func TestRanNoSubtest(t *testing.T) {
	for _, c := range []struct {
		name, pattern, events string
		want                  string // for each top-level attempt
	}{
		{"no subtests", "", "run:A pass:A", "[false]"},
		{"none matched", "A/typo", "run:A pass:A", "[true]"},
		{"one matched", "A/x", "run:A run:A/x pass:A/x pass:A", "[false]"},
		{"none matched further in", "A/x/typo", "run:A run:A/x pass:A/x pass:A", "[true]"},
		{"a space in the pattern", "A/x y", "run:A run:A/x_y pass:A/x_y pass:A", "[false]"},
		{"failed", "A/typo", "run:A fail:A", "[false]"},
		{"skipped", "A/typo", "run:A skip:A", "[false]"},
		{"all skipped", "", "run:A run:A/x skip:A/x pass:A", "[true]"},
		{"some skipped", "", "run:A run:A/x skip:A/x run:A/y pass:A/y pass:A", "[false]"},
		{"all innermost skipped", "", "run:A run:A/x run:A/x/y/z skip:A/x/y/z pass:A/x pass:A", "[true]"},
		{"a name that begins another", "", "run:A run:A/x pass:A/x run:A/xy skip:A/xy pass:A", "[false]"},
		{"repeats", "", "run:A run:A/x skip:A/x pass:A run:A run:A/x pass:A/x pass:A", "[true false]"},
		{"parallel", "", "run:A run:B run:B/x run:A/x pass:B/x skip:A/x pass:A pass:B", "[true false]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			pattern, err := ParsePattern(c.pattern)
			testkit.Must(t, err)
			run := closedRun(c.events)
			var got []bool
			for _, a := range run.Attempts {
				if a.Root == a {
					got = append(got, a.RanNoSubtest(pattern))
				}
			}
			testkit.Equal(t, fmt.Sprint(got), c.want)
		})
	}
}
