package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/flakelab/flakelab/internal/testkit"
)

func failuresIn(t *testing.T, content []byte) []Failure {
	t.Helper()
	failures, _, err := Failures(t.Context(), []string{saved(t, "log", content)})
	testkit.Must(t, err)
	return failures
}

const failedSubtest = "--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\n        a_test.go:3: boom\nFAIL\nFAIL\tm\t0.1s\n"

func TestAFailureIsFoundInEachForm(t *testing.T) {
	for form, content := range map[string][]byte{
		"text":     []byte(failedSubtest),
		"twice":    []byte(failedSubtest + failedSubtest),
		"indented": []byte("It says:\n\n" + prefixed("    ", failedSubtest)),
		"quoted":   []byte(strings.ReplaceAll(prefixed("> ", failedSubtest), "\n", "\r\n")),
		"zip":      zipped(t, txtar.File{Name: "1_test.txt", Data: []byte(prefixed(stamp+" ", failedSubtest))}),
		"events": []byte(`{"Action":"run","Package":"m","Test":"TestA"}
{"Action":"run","Package":"m","Test":"TestA/x"}
{"Action":"output","Package":"m","Test":"TestA/x","Output":"    a_test.go:3: boom\n"}
{"Action":"fail","Package":"m","Test":"TestA/x"}
{"Action":"fail","Package":"m","Test":"TestA"}
{"Action":"fail","Package":"m"}`),
		"JUnit": []byte(`<testsuite><testcase classname="m" name="TestA/x"><failure message="Failed">    a_test.go:3: boom</failure></testcase>
<testcase classname="m" name="TestA"><failure/></testcase></testsuite>`),
	} {
		var got []string
		for _, f := range failuresIn(t, content) {
			got = append(got, fmt.Sprint(form, f.Package, f.Test, strings.Contains(f.Text, "a_test.go:3: boom")))
		}
		testkit.Equal(t, got, []string{fmt.Sprint(form, "m", "TestA/x", true)})
	}
}

func TestALogShowsTheCircumstances(t *testing.T) {
	f := failuresIn(t, []byte(prefixed(stamp+" ", `go test -v -race -shuffle=on ./...
-test.shuffle 42
=== RUN   TestC
--- PASS: TestC (0.00s)
=== RUN   TestB
=== PAUSE TestB
=== RUN   TestA
=== PAUSE TestA
=== CONT  TestB
=== CONT  TestA
    a_test.go:3: boom
--- FAIL: TestA (0.00s)
--- PASS: TestB (0.00s)
FAIL
FAIL	m	0.1s
`)))[0]
	began, err := time.Parse(time.RFC3339Nano, stamp)
	testkit.Must(t, err)
	f.Text = ""
	testkit.Equal(t, f, Failure{
		Package: "m", Test: "TestA", Began: began, Order: []string{"TestC", "TestB", "TestA"}, Running: []string{"TestB"}, Shuffle: new(int64(42)), Race: true,
	})
}

func TestAPanicGoesToItsSubtest(t *testing.T) {
	log := "--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/x (0.00s)\npanic: boom [recovered]\n\ngoroutine 7 [running]:\n" +
		"testing.tRunner.func1.2()\n\t/go/testing.go:1\nFAIL\tm\t0.1s\n"
	failures := failuresIn(t, []byte(log))
	testkit.Equal(t, len(failures), 1)
	testkit.Equal(t, failures[0].Test, "TestA/x")
	testkit.Contains(t, failures[0].Text, "panic: boom")
}

func TestATimeOutNamesTheRunningTests(t *testing.T) {
	log := "panic: test timed out after 1s\n\trunning tests:\n\t\tTestA (1s)\n\t\tTestB (1s)\n\ngoroutine 1 [running]:\nFAIL\tm\t1.1s\n"
	var got []string
	for _, f := range failuresIn(t, []byte(log)) {
		got = append(got, fmt.Sprint(f.Test, f.Running, strings.Contains(f.Text, "timed out")))
	}
	testkit.Equal(t, got, []string{"TestA[TestB] true", "TestB[TestA] true"})
}
