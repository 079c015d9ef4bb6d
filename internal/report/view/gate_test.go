package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/gate"
	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestTheJobsProblemsComeFirstAmongTenAnnotations(t *testing.T) {
	r := &gate.Result{Problems: []string{"Too few tests ran."}}
	for i := range 12 {
		r.Tests = append(r.Tests, &gate.Test{Test: fmt.Sprint("Test", i), Verdict: gate.Failed})
	}
	r.Tests = append(r.Tests, &gate.Test{Test: gate.PackageTest, Verdict: gate.Failed})
	lines := strings.Split(strings.TrimSpace(Annotations(r, Hunted{})), "\n")
	testkit.Equal(t, len(lines), mostAnnotations)
	testkit.Equal(t, lines[0], "::error::Too few tests ran.")
	testkit.Contains(t, lines[1], gate.PackageTest)
	testkit.Contains(t, lines[9], "5 more")
}

func TestEachFormatShowsAFailureAtOnce(t *testing.T) {
	const failure = "--- FAIL: TestB (0.00s) in m\n  │ boom\n"
	for format, want := range map[Format][2]string{
		ByPackage:    {failure, "FAIL\tm\t1s\n"},
		ByTest:       {"--- PASS: TestA (0.00s) in m\n" + failure, "FAIL\tm\t1s\n"},
		Dots:         {".\n" + failure, "FAIL\tm\t1s\n"},
		GitHubGroups: {failure, "::group::Tests of m\n--- PASS: TestA (0.00s) in m\n  │ ## [error]\nTestB failed; see above.\n::endgroup::\nFAIL\tm\t1s\n"},
	} {
		var out strings.Builder
		live := NewLive(&out, format)
		live.TestEnded(gate.Ended{Package: "m", Test: "TestA", Result: gotest.Pass, Output: "##[error]\n"})
		live.TestEnded(gate.Ended{Package: "m", Test: "TestB", Result: gotest.Fail, Output: "boom\n"})
		testkit.Equal(t, out.String(), want[0])
		live.PackageEnded(gate.Ended{Package: "m", Result: gotest.Fail, Line: "FAIL\tm\t1s"})
		testkit.Equal(t, out.String(), want[0]+want[1])
	}
}

func TestAGroupFollowsTheCrashOfItsOnlyTest(t *testing.T) {
	var out strings.Builder
	live := NewLive(&out, GitHubGroups)
	live.TestEnded(gate.Ended{Package: "m", Test: "TestA", Result: gotest.Fail})
	live.PackageEnded(gate.Ended{Package: "m", Result: gotest.Fail, Output: "panic: boom\n", Line: "FAIL\tm\t1s"})
	testkit.Equal(t, out.String(),
		"--- FAIL: TestA (0.00s) in m\n  │ panic: boom\n::group::Tests of m\nTestA failed; see above.\n::endgroup::\nFAIL\tm\t1s\n")
}
