package symptom

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/testkit"
)

const testFile = `-- a_test.go --
package m

func TestA(t *testing.T) {
	t.Errorf("got %d messages, want 1", got)
	t.Fatal(err)
	t.Fatal(err)
	assert.Equal(t, 3, count)
	assert.Equal(t, 5, size)
	t.Errorf("the queue is not empty")
	<-first
	<-second
	wg.Wait()
}

func TestB(t *testing.T) {
	t.Fatal(err.Error())
	assert.EqualValues(t, want, got)
	assert.Equal(t, 1, n)
}
`

func testify(line int, expected, actual any) string {
	return fmt.Sprintf("    a_test.go:%d: \n        \tError Trace:\t/x/a_test.go:%d\n        \tError:      \tNot equal: \n"+
		"        \t            \texpected: %v\n        \t            \tactual  : %v\n        \tTest:       \tTestA\n", line, line, expected, actual)
}

func TestAssertions(t *testing.T) {
	path := filepath.Join(testkit.Tree(t, testFile), "a_test.go")
	for _, c := range []struct {
		name, log string
		line      int
		ours      string
		want      Likeness
	}{
		{"other numbers and lines", "a_test.go:90: got 7 messages, want 1", 4, "    a_test.go:4: got 0 messages, want 1", Same},
		{"no-break spaces", "a_test.go:4:\u00a0got\u00a07\u00a0messages, want 1", 4, "    a_test.go:4: got 0 messages, want 1", Same},
		{"other paths", `C:\ci\a_test.go:5: open C:\tmp\x: denied`, 5, "    a_test.go:5: open /tmp/y: denied", Same},
		{"broken into lines", "a_test.go:5: open:\n    denied by\n    the system\nIt happens often.", 5, "    a_test.go:5: open: denied by the system", Same},
		{"after lines that were only logged", "a_test.go:2: starting\na_test.go:4: got 2 messages, want 1", 4, "    a_test.go:4: got 0 messages, want 1", Same},
		{"another error at the same line", "a_test.go:5: connection refused", 5, "    a_test.go:5: EOF", Different},
		{"the same error at its twin", "a_test.go:6: EOF", 5, "    a_test.go:5: EOF", Different},
		{"the nearer of twins that have moved", "a_test.go:60: EOF", 6, "    a_test.go:6: EOF", Perhaps},
		{"no message", "--- FAIL: TestA (0.00s)", 6, "    a_test.go:6: EOF", Perhaps},
		{"prose with the message", "TestA fails with\ngot 3 messages, want 1", 4, "    a_test.go:4: got 0 messages, want 1", Same},
		{"prose without it", "TestA fails on Mondays", 4, "    a_test.go:4: got 0 messages, want 1", Perhaps},
		{"the further of them", "a_test.go:60: EOF", 5, "    a_test.go:5: EOF", Different},
		{"the only one of its function", "a_test.go:60: EOF", 16, "    a_test.go:16: EOF", Same},
		{"at a twin in another function", "a_test.go:5: EOF", 16, "    a_test.go:16: EOF", Different},
		{"another file", "b_test.go:5: EOF", 5, "    a_test.go:5: EOF", Different},
		{"testify, by its expected value", testify(70, 3, 1), 7, testify(7, 3, 2), Same},
		{"testify, with its sibling's value", testify(70, 5, 1), 7, testify(7, 3, 2), Different},
		{"testify, at a sibling without a literal", testify(17, 1, 0), 18, testify(18, 1, 0), Different},
		{"testify, pasted without indentation", "Error Trace: a_test.go:7\nError: Not equal:\nexpected: 3\nactual : 9\nFAIL", 7, testify(7, 3, 2), Same},
		{"only what follows from the log's first error", "a_test.go:4: got 2 messages, want 1\na_test.go:9: the queue is not empty", 9, "    a_test.go:9: the queue is not empty", Different},
		{"a line of a library", "testing.go:1267: TempDir RemoveAll cleanup: not empty", 3, "    testing.go:1464: TempDir RemoveAll cleanup: not empty", Same},
		{"a panic in the log", "panic: boom\n\ngoroutine 1 [running]:\nm.TestA()\n\t/x/a_test.go:4", 4, "    a_test.go:4: boom", Different},
	} {
		f := trial.Failure{Signature: trial.Signature{Kind: trial.Assertion, At: trial.Line{Path: path, Number: c.line}}, Text: c.ours, Excerpt: c.ours}
		if got := Read(c.log, []string{"m"}).Compare(f); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

// stack takes frames such as "m.Get:12".
func stack(frames ...string) (text string) {
	for _, frame := range frames {
		function, line, _ := strings.Cut(frame, ":")
		text += fmt.Sprintf("%s(0x1)\n\t/x/a_test.go:%s +0x1\n", function, line)
	}
	return text
}

func crash(message string, frames ...string) string {
	return "panic: " + message + "\n\ngoroutine 7 [running]:\n" + stack(frames...)
}

func race(first, second string) string {
	return "WARNING: DATA RACE\nRead at 0x01 by goroutine 8:\n" + stack(first) + "\nPrevious write at 0x01 by goroutine 7:\n" + stack(second)
}

func TestCrashesAndRaces(t *testing.T) {
	for _, c := range []struct {
		name, log, ours string
		want            Likeness
	}{
		{"moved", crash("index [5] out [recovered]", "runtime.f:1", "m.Get:20", "m.TestA:30"), crash("index [2] out", "m.Get:22", "m.TestA:32"), Same},
		{"in another function", crash("nil map", "m.Get:20"), crash("nil map", "m.Put:20"), Different},
		{"with other words", crash("nil map", "m.Get:20"), crash("closed channel", "m.Get:20"), Different},
		{"at another line of code that has not moved", crash("nil map", "m.Get:20", "m.TestA:30"), crash("nil map", "m.Get:22", "m.TestA:30"), Different},
		{"without its stack", "panic: nil map", crash("nil map", "m.Get:20"), Perhaps},
		{"a race either way round", race("m.Get:3", "m.Put.func1:9"), race("m.Put.func2:10", "m.Get:4"), Same},
		{"another race", race("m.Get:3", "m.Put:9"), race("m.Get:3", "m.Close:9"), Different},
	} {
		ours := trial.Failure{Signature: trial.Signature{Kind: Read(c.ours, nil).Kind}, Text: c.ours}
		if got := Read(c.log, []string{"m"}).Compare(ours); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestTimeOuts(t *testing.T) {
	path := filepath.Join(testkit.Tree(t, testFile), "a_test.go")
	dump := func(state string, frames ...string) string {
		return "panic: test timed out after 10m0s\n\ngoroutine 7 [" + state + ", 9 minutes]:\n" + stack(append(frames, "testing.tRunner:1")...)
	}
	ours := trial.Failure{Signature: trial.Signature{Kind: trial.Hang, At: trial.Line{Path: path, Number: 10}, Detail: "TestA"}, Text: dump("chan receive", "m.TestA:10")}
	for log, want := range map[string]Likeness{
		dump("chan receive", "m.TestA:10"):               Same,
		dump("chan receive", "m.TestA:40"):               Same,
		dump("chan receive", "m.TestA:11"):               Different,
		dump("sync.WaitGroup.Wait", "m.TestA:12"):        Different,
		dump("chan receive", "m.drain:10", "m.TestA:3"):  Different,
		dump("chan receive", "m.TestA:10", "m.TestB:16"): Different,
		"panic: test timed out after 10m0s":              Perhaps,
	} {
		if got := Read(log, []string{"m"}).Compare(ours); got != want {
			t.Errorf("got %v for:\n%s", got, log)
		}
	}
}

func TestAnyTextCanBeReadAndCompared(t *testing.T) {
	pieces := []string{"panic: x", "a_test.go:4: ", "Error Trace: a.go:1", "Error: ", "WARNING: DATA RACE", "Read at 0x1", "m.F()", "\t/x/a.go:3",
		"goroutine 1 [select]:", "panic: test timed out", "\nSummarizing ", "--- FAIL: TestA", "\n", "\n", " ", `"`, "\xff"}
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
	})
	rapid.Check(t, func(t *rapid.T) {
		log, ours := Read(text.Draw(t, "log"), []string{"m"}), text.Draw(t, "ours")
		f := trial.Failure{Signature: trial.Signature{Kind: Read(ours, nil).Kind}, Text: ours, Excerpt: ours}
		if log.Compare(f) == Same && log.Kind != "" && log.Kind != f.Kind && !strings.Contains(ours, "Summarizing") {
			t.Fatalf("%s matches a failure of the kind %q", log, f.Kind)
		}
		if strings.Contains(log.String(), "\n") {
			t.Fatalf("%q is not one line", log)
		}
	})
}
