package gotest

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/testkit"
)

func TestFlags(t *testing.T) {
	f, err := ParseFlags(strings.Fields("-race --tags a,b -test.run X -run=Y -short -mine=1 -count 2 -args -run Z"))
	testkit.Must(t, err)
	testkit.Equal(t, f.Value("run"), "Y")
	testkit.Equal(t, strings.Join(f.BuildArgs(), " "), "-race=true -tags=a,b")
	testkit.Equal(t, strings.Join(f.Without("run").binaryArgs(), " "), "-test.short=true -test.count=2 -mine=1 -run Z")
	testkit.Equal(t, strings.Join(f.Without("tags", "short", "count").With("run", "W").Args(), " "), "-race=true -run=W -args -mine=1 -run Z")
	for args, want := range map[string]string{"-tags": "needs a value", "-race ./pkg": "packages go before"} {
		_, err := ParseFlags(strings.Fields(args))
		testkit.Contains(t, fmt.Sprint(err), want)
	}
	testkit.Equal(t, splitQuoted(" -a '-ldflags=-s -w' b\n-c\t-d"), []string{"-a", "-ldflags=-s -w", "b", "-c", "-d"})
}

func TestPatterns(t *testing.T) {
	p, err := ParsePattern(`^TestA$/x|(B|C/d)|[/|]E`)
	testkit.Must(t, err)
	testkit.Equal(t, []bool{p.Runs("TestA"), p.Runs("TestB"), p.Runs("TestC"), p.Skips("TestA"), p.Skips("TestB")}, []bool{true, true, false, false, true})
	testkit.Equal(t, p.Only("TestA", "TestB", "TestZ"), `^TestA$/x|^(TestB|TestZ)$`)
	_, err = ParsePattern("Test(")
	testkit.Contains(t, fmt.Sprint(err), "missing closing")
}

// Recorded from a test binary, with ~ for the framing byte.
const framed = `~=== RUN   TestA
~=== RUN   TestA/x
    a_test.go:5: no
~--- FAIL: TestA/x (0.00s)
~=== NAME  TestA
--- PASS: TestA (0.00s)
unended~--- FAIL: TestA (1.25s)
~=== NAME  
~=== RUN   TestWaits
~=== PAUSE TestWaits
~=== NAME  
~=== RUN   TestDies
panic: boom

goroutine 8 [running]:
`

func TestFramingInAnyChunks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		command, run := Binary{}.Command("", Flags{})
		for rest := strings.ReplaceAll(framed, "~", "\x16"); rest != ""; {
			n := rapid.IntRange(1, min(len(rest), 40)).Draw(t, "chunk")
			_, _ = command.Stdout.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		run.Close(true)
		got := fmt.Sprint(run.Attempts[0].Elapsed, " ")
		for _, a := range run.Attempts {
			got += fmt.Sprintf("%s=%s,%v ", a.Test, a.Result, a.Crashed)
		}
		got += run.FailureText(run.Attempts[0]) + run.FailureText(run.Attempts[3])
		if want := "1.25 TestA=fail,false TestA/x=fail,false TestWaits=,false TestDies=fail,true " +
			"--- FAIL: TestA/x\n    a_test.go:5: no\n--- FAIL: TestA\nunended--- FAIL: TestDies\npanic: boom\n\ngoroutine 8 [running]:\n"; got != want {
			t.Fatalf("got %q", got)
		}
	})
}

// As Go 1.27 prints it, with < and > for the bytes around an error.
func TestMarksAndAttributes(t *testing.T) {
	const printed = "~=== RUN   TestA\n~=== RUN   TestB\n    b_test.go:3: b is here\n~=== ATTR  TestA issue 123\n" +
		"    a_test.go:4: \x1b~=== RUN   logged\n\x1b[1mraw\n<    a_test.go:5: got \x1b\x1b[31m1>\n~--- FAIL: TestA (0.00s)\n"
	command, run := Binary{}.Command("", Flags{})
	_, _ = command.Stdout.Write([]byte(strings.NewReplacer("~", "\x16", "<", "\x0f", ">", "\x0e").Replace(printed)))
	testkit.Equal(t, len(run.Attempts), 2)
	testkit.Equal(t, run.Attempts[0].Errors, []string{"    a_test.go:5: got \x1b[31m1\n"})
	testkit.Equal(t, run.Attempts[0].Output(), "    a_test.go:4: \x16=== RUN   logged\n\x1b[1mraw\n    a_test.go:5: got \x1b[31m1\n")
}

func TestParseTestsAgreesWithGoTest(t *testing.T) {
	dir := testkit.Tree(t, `
-- a_test.go --
package a
func TestMain(m *testing.M) {}
func ExampleQuiet() {}
func Example() {
	// Output:
}
func FuzzA(f *testing.F) {}
func Testing() {}
func (s suite) TestMethod() {}
func BenchmarkA(b *testing.B) {}
func Test(t *testing.T) {}
-- x_test.go --
package a_test
func Test_x(t *testing.T) {}
`)
	source, err := Package{Dir: dir, TestGoFiles: []string{"a_test.go"}, XTestGoFiles: []string{"x_test.go"}}.ParseTests()
	testkit.Must(t, err)
	names, err := Flags{}.Selected(source.Funcs)
	testkit.Must(t, err)
	testkit.Equal(t, names, []string{"Test", "Test_x", "FuzzA", "Example"})
}
