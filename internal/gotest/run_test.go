package gotest

import (
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

// What a dying process prints, without the lines that name files.
var stacks = map[string]string{
	"test":    "panic: boom [recovered, repanicked]\n\ngoroutine 7 [running]:\ntesting.tRunner.func1.2({0x1})\ntesting.tRunner.func1()\n",
	"cleanup": "panic: boom\n\ngoroutine 7 [running]:\ntesting.tRunner.func1.2({0x1})\ntesting.tRunner.func1()\n",
	"fuzz":    "panic: boom [recovered, repanicked]\n\ngoroutine 7 [running]:\ntesting.fRunner.func1.2({0x1})\n",
	"example": "panic: boom [recovered, repanicked]\n\ngoroutine 1 [running]:\ntesting.(*InternalExample).processRunResult(0x1)\n",
	"bubble":  "panic: boom [recovered, repanicked]\n\ngoroutine 7 [running, synctest bubble 1]:\ntesting.tRunner.func1.2({0x1})\n",
	"own":     "panic: real [recovered, repanicked]\n\ngoroutine 9 [running]:\nm.serve.func1()\n\ngoroutine 7 [runnable]:\ntesting.tRunner.func1.1()\n",
}

// failedRun closes a failed process whose events are spelled "action:test". Beside go test's actions,
// FAIL and PASS print a result line, or without a test the closing line, and a key of stacks prints that.
func failedRun(events string) *Run {
	run := new(Run)
	for event := range strings.FieldsSeq(events) {
		action, test, _ := strings.Cut(event, ":")
		printed := stacks[action]
		switch {
		case action == "error":
			run.Add(Event{Action: "output", Test: test, Output: "    a_test.go:1: wrong\n", OutputType: errorOutput})
		case action == "FAIL" && test == "":
			printed = "FAIL\n"
		case action == "FAIL" || action == "PASS":
			printed = "--- " + action + ": " + test + " (0.00s)\n"
		case printed == "":
			run.Add(Event{Action: action, Test: test})
		}
		for line := range strings.Lines(printed) {
			run.Add(Event{Action: "output", Test: test, Output: line})
		}
	}
	run.Close(true)
	return run
}

func TestWhoHasFailedWhenAProcessEnds(t *testing.T) {
	const bothRun = "run:A pause:A run:B pause:B cont:A cont:B "
	for _, c := range []struct {
		name, events, want string
		hasCrash           bool
	}{
		{"a test panics", bothRun + "FAIL:A test:A fail:A", "A=crashed B=", true},
		{"its cleanup panics", bothRun + "FAIL:A cleanup:A fail:A", "A=crashed B=", true},
		{"a fuzz target panics", "run:A FAIL:A fuzz:A fail:A", "A=crashed", true},
		{"an example panics", "run:A FAIL:A fail:A example:", "A=crashed", true},
		{"TestMain panics again", "run:A FAIL:A fail:A FAIL: own:", "A=fail", true},
		{"a goroutine panics again", bothRun + "FAIL:A own:A fail:A", "A=fail B=crashed", true},
		{"a later test panics without a result", "run:A FAIL:A fail:A run:B test:B", "A=fail B=crashed", true},
		{"a bubble panics beside a failure", bothRun + "FAIL:A bubble:A fail:A", "A=fail B=crashed", true},
		{"a crash is filed under a pass", bothRun + "PASS:A own:A pass:A", "A=pass B=crashed", true},
		{"a failure quotes a panic", "run:A test:A FAIL:A fail:A FAIL:", "A=fail", false},
		{"an example's failure quotes a panic", "run:A FAIL:A test:A fail:A FAIL:", "A=fail", false},
		{"an exit follows a quoted panic", bothRun + "test:A FAIL:A fail:A", "A=fail B=crashed", false},
		{"a pause after a failed subtest", "run:A run:A/x FAIL:A/x fail:A/x pause:A run:B", "A=fail A/x=fail B=crashed", false},
		{"a pause after an error", "run:A run:A/x error:A/x pause:A/x pause:A run:B", "A=fail A/x=fail B=crashed", false},
		{"a pause alone", "run:A pause:A run:B", "A= B=crashed", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := failedRun(c.events)
			var got []string
			for _, a := range run.Attempts {
				result := a.Result
				if a.Crashed {
					result = "crashed"
				}
				got = append(got, a.Test+"="+result)
			}
			testkit.Equal(t, strings.Join(got, " "), c.want)
			testkit.Equal(t, run.Crash() != "", c.hasCrash)
		})
	}
}

func TestAQuotedPanicStaysInTheTextOfARealOne(t *testing.T) {
	run := failedRun("run:A own:A FAIL:A test:A fail:A")
	testkit.Equal(t, run.FailureText(run.Attempts[0]), "--- FAIL: A\n"+stacks["own"]+stacks["test"])
}
