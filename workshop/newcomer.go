package workshop

import (
	"fmt"
	"maps"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

const (
	newcomerTest = "TestNewcomer"
	newcomerFile = "newcomer_of_the_check_test.go"
)

// leavesNothingBehind runs a new test after each of the learner's. A test that
// pollutes the process shows here even if every existing test defends itself.
func (t trial) leavesNothingBehind(work files) (Judgement, error) {
	if t.newcomer == "" {
		return Judgement{}, nil
	}
	whole, _, err := t.run(work)
	if err != nil {
		return Judgement{}, err
	}
	joined := maps.Clone(work)
	joined[newcomerFile] = t.newcomer
	for name, text := range t.handedOut {
		if strings.HasSuffix(name, ".go") && !isTestFile(name) {
			joined[name] = text // a changed product could hide the pollution
		}
	}
	// One at a time, since a later test may clean up after an earlier one.
	for _, test := range innermostTests(whole) {
		// In the second round the newcomer comes after the test, whichever is first
		// in the package, and even if the test is parallel.
		flags := gotest.Flags{}.With("count", "2").With("run", gotest.Exactly(test)+"|"+gotest.Exactly(newcomerTest))
		run, unbuilt, err := t.runWith(joined, flags)
		if err != nil {
			return Judgement{}, err
		}
		if run.FailedBuild != "" {
			return Judgement{Reason: "The check adds a test of its own, and your work does not compile with it.", Output: unbuilt}, nil
		}
		if failed := failedNewcomer(run); failed != nil {
			return Judgement{
				Reason: fmt.Sprintf("Your tests pass, but %s still leaves something changed when it ends. "+
					"The check ran a new test after it, and that test failed. "+
					"The test that makes a change must undo it, or every other test has to defend itself.", test),
				Output: failed.Output(),
			}, nil
		}
	}
	return Judgement{}, nil
}

// innermostTests names the tests and subtests that have no subtest.
func innermostTests(run *gotest.Run) (names []string) {
	for _, attempt := range run.Attempts {
		if attempt.Root == attempt {
			for _, innermost := range attempt.Innermost() {
				names = append(names, innermost.Test)
			}
		}
	}
	return names
}

func failedNewcomer(run *gotest.Run) *gotest.Attempt {
	for _, a := range run.Attempts {
		if a.Test == newcomerTest && a.Result == gotest.Fail {
			return a
		}
	}
	return nil
}
