package bench

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/testkit"
)

// suite writes ten packages of twenty tests that each do 20 ms of work. With
// flaky set, one test in each package fails the first time that it runs.
func suite(b *testing.B, flaky bool) string {
	archive := "-- go.mod --\nmodule suite\ngo 1.26\n"
	for p := range 10 {
		archive += fmt.Sprintf("-- p%d/a_test.go --\npackage p\nimport (\"os\"; \"testing\"; \"time\")\n", p)
		for t := range 20 {
			if t == 2*p+1 { // early in some packages, late in others
				archive += fmt.Sprintf("func TestOnce(t *testing.T) { if os.Mkdir(\"once\", 0o700) == nil && %v { t.Fail() } }\n", flaky)
			}
			archive += fmt.Sprintf("func Test%d(t *testing.T) { for start := time.Now(); time.Since(start) < 20*time.Millisecond; {} }\n", t)
		}
	}
	return testkit.Tree(b, archive)
}

// ratio runs two commands in turn, after one round to warm the build cache.
func ratio(b *testing.B, dir string, ours, theirs []string) float64 {
	const rounds = 5
	var seconds [2]float64
	for round := range 1 + rounds {
		for i, command := range [][]string{ours, theirs} {
			markers, _ := filepath.Glob(dir + "/*/once")
			for _, marker := range markers {
				testkit.Must(b, os.Remove(marker))
			}
			t := timed(b, dir, command...)
			// By default flakes make the job red, but no test may have failed.
			if !t.state.Success() && !bytes.Contains(t.stdout, []byte("200 passed, 10 flaky")) {
				b.Fatalf("%v failed:\n%s", command, t.stdout)
			}
			seconds[i] += t.seconds * float64(min(round, 1))
		}
	}
	return seconds[0] / seconds[1]
}

func BenchmarkGateGreen(b *testing.B) {
	b.ReportMetric(ratio(b, suite(b, false), []string{"flakelab", "test", "./..."}, []string{"go", "test", "-count=1", "./..."}), "cost/go-test")
}

// BenchmarkGateWide has 200 packages whose tests cost nothing, so that any overhead shows.
func BenchmarkGateWide(b *testing.B) {
	archive := "-- go.mod --\nmodule suite\ngo 1.26\n"
	for p := range 200 {
		archive += fmt.Sprintf("-- p%d/a_test.go --\npackage p\nimport \"testing\"\n", p)
		for t := range 20 {
			archive += fmt.Sprintf("func Test%d(t *testing.T) {}\n", t)
		}
	}
	b.ReportMetric(ratio(b, testkit.Tree(b, archive), []string{"flakelab", "test", "./..."}, []string{"go", "test", "-count=1", "./..."}), "cost/go-test")
}

func BenchmarkGateTenFlaky(b *testing.B) {
	dir, gotestsum := suite(b, true), []string{"gotestsum", "--rerun-fails", "--packages", "./...", "--", "-count=1"}
	b.ReportMetric(ratio(b, dir, []string{"flakelab", "test", "./..."}, gotestsum), "default/gotestsum")
	b.ReportMetric(ratio(b, dir, []string{"flakelab", "test", "--allow-flaky", "./..."}, gotestsum), "allowed/gotestsum")
}

// ownPeakMB runs flakelab, and returns the most memory that it held itself. The usage
// that the kernel gives for a process includes that of its children.
func ownPeakMB(b *testing.B, dir string, args ...string) (peak float64) {
	cmd := exec.Command("flakelab", args...)
	cmd.Dir = dir
	testkit.Must(b, cmd.Start())
	highWater := regexp.MustCompile(`VmHWM:\s+(\d+) kB`)
	for ; ; time.Sleep(5 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		m := highWater.FindSubmatch(status)
		if m == nil { // it has ended
			break
		}
		kilobytes, _ := strconv.ParseFloat(string(m[1]), 64)
		peak = kilobytes / 1024
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() > 1 {
		b.Fatalf("%v: %v", args, cmd.ProcessState)
	}
	return peak
}

// BenchmarkGateNoisy has 500 MB printed by one failing test, and by 10,000 subtests.
func BenchmarkGateNoisy(b *testing.B) {
	dir := testkit.Tree(b, `
-- go.mod --
module noisy
go 1.26
-- a_test.go --
package p
import ("fmt"; "strings"; "testing")
var fiftyKB = strings.Repeat(strings.Repeat("x", 499)+"\n", 100)
func TestOne(t *testing.T) {
	for range 10000 { fmt.Print(fiftyKB) }
	t.Fail()
}
func TestPassing(t *testing.T) {
	for range 10000 { t.Run("", func(t *testing.T) { fmt.Print(fiftyKB) }) }
}
func TestFailing(t *testing.T) {
	for range 10000 { t.Run("", func(t *testing.T) { fmt.Print(fiftyKB); t.Fail() }) }
}
`)
	for _, test := range []string{"One", "Passing", "Failing"} {
		b.ReportMetric(ownPeakMB(b, dir, "test", "--attempts", "1", "--junit", "report.xml", "--run", "Test"+test), "MB-"+test)
	}
}

// reports writes go test -json output for runs of a thousand tests.
func reports(b *testing.B, runs int) string {
	dir := b.TempDir()
	for run := range runs {
		file, err := os.Create(filepath.Join(dir, fmt.Sprint(run, ".json")))
		testkit.Must(b, err)
		w := bufio.NewWriter(file)
		for test := range 1000 {
			head := fmt.Sprintf(`{"Time":"2026-01-01T00:00:00Z","Package":"example.com/p","Test":"TestNumber%d","Action":`, test)
			result := map[bool]string{true: "fail", false: "pass"}[(run*31+test)%997 == 0]
			fmt.Fprintf(w, "%s\"run\"}\n%[1]s\"output\",\"Output\":\"    a_test.go:1: a line\\n\"}\n%[1]s%q}\n", head, result)
		}
		fmt.Fprintln(w, `{"Action":"fail","Package":"example.com/p"}`)
		testkit.Must(b, w.Flush())
		testkit.Must(b, file.Close())
	}
	return dir
}

func BenchmarkHistory(b *testing.B) {
	small := timed(b, reports(b, 100), "flakelab", "history", "--json", ".")
	million := reports(b, 1000)
	large := timed(b, million, "flakelab", "history", "--json", ".")
	b.ReportMetric(large.seconds/small.seconds, "time-x10/x1")
	b.ReportMetric(large.peakMB(), "MB-for-a-million")

	archive, err := os.Create(filepath.Join(b.TempDir(), "runs.zip"))
	testkit.Must(b, err)
	w := zip.NewWriter(archive)
	testkit.Must(b, errors.Join(w.AddFS(os.DirFS(million)), w.Close(), archive.Close()))
	b.ReportMetric(ownPeakMB(b, million, "history", "--json", archive.Name()), "MB-zipped")
}
