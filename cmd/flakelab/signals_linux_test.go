package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

// family returns the command lines of the live processes whose TMPDIR is tmp.
func family(tmp string) (commands string) {
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environments {
		if env, _ := os.ReadFile(path); bytes.Contains(env, []byte("TMPDIR="+tmp)) {
			command, _ := os.ReadFile(filepath.Dir(path) + "/cmdline")
			commands += string(command) + "\n"
		}
	}
	return commands
}

func start(t *testing.T, args ...string) (cmd *exec.Cmd, tmp string, stdout *strings.Builder) {
	return startIn(t, t.TempDir(), args...)
}

func startIn(t *testing.T, dir string, args ...string) (cmd *exec.Cmd, tmp string, stdout *strings.Builder) {
	tmp, stdout = t.TempDir(), new(strings.Builder)
	cmd = exec.Command("flakelab", args...)
	cmd.Dir, cmd.Env, cmd.Stdout = dir, append(os.Environ(), "TMPDIR="+tmp), stdout
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd, tmp, stdout
}

// Left alone, each of these runs would go on for hours.
func TestNothingSurvivesSIGKILL(t *testing.T) {
	for _, c := range []struct{ load, killAtFirst string }{
		{"processes", "--role=guard"}, {"processes", "--role=spinner"}, {"processes", "--role=worker"},
		{"goroutines", "--role=worker"}, {"pauses=90", "--role=worker"}, {"disk", "--role=worker"}, {"memory=8", "--role=worker"},
	} {
		cmd, tmp, _ := start(t, "run", "timing", "--trials", "1000000", "--load", c.load)
		testkit.WaitFor(t, c.killAtFirst, func() bool { return strings.Contains(family(tmp), c.killAtFirst) })
		testkit.Must(t, cmd.Process.Kill())
		_ = cmd.Wait()
		testkit.WaitFor(t, "every process to end", func() bool { return family(tmp) == "" })
		if left, _ := os.ReadDir(tmp); len(left) > 0 && c.killAtFirst != "--role=guard" {
			t.Errorf("%+v left %v", c, left)
		}
	}
}

func TestCtrlCReportsWhatWasMeasured(t *testing.T) {
	const blockOnThirdRun = `echo >> runs; [ $(wc -l < runs) -lt 3 ] || { touch blocked; sleep 6000; }`
	cmd, tmp, stdout := start(t, "measure", "--load", "idle", "--timeout", "1h", "--out", "out", "--", "sh", "-c", blockOnThirdRun)
	testkit.WaitFor(t, "the third run", func() bool {
		_, err := os.Stat(filepath.Join(cmd.Dir, "blocked"))
		return err == nil
	})
	testkit.Must(t, cmd.Process.Signal(syscall.SIGINT))
	_ = cmd.Wait()
	testkit.Equal(t, cmd.ProcessState.ExitCode(), 130)
	testkit.Contains(t, stdout.String(), " 0/2 ", "incomplete")
	testkit.Contains(t, testkit.Read(t, cmd.Dir, "out", "README.md"), "0/2")
	testkit.WaitFor(t, "every process to end", func() bool { return family(tmp) == "" })
}

func TestAnEndedHuntLeavesTheCheckoutAsItWas(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		started := filepath.Join(t.TempDir(), "started")
		dir := testkit.Tree(t, `
-- go.mod --
module m
go 1.26
-- testdata/config.txt --
precious
-- m_test.go --
package m
import ("os"; "testing"; "time")
func TestReload(t *testing.T) {
	os.WriteFile("testdata/config.txt", nil, 0o644)
	os.WriteFile(`+"`"+started+"`"+`, nil, 0o644)
	time.Sleep(time.Hour)
}
`)
		cmd, tmp, stdout := startIn(t, dir, "hunt", "--budget", "1h")
		testkit.WaitFor(t, "the test to start", func() bool {
			_, err := os.Stat(started)
			return err == nil
		})
		testkit.Must(t, cmd.Process.Signal(signal))
		_ = cmd.Wait()
		testkit.WaitFor(t, "every process to end", func() bool { return family(tmp) == "" })
		testkit.Equal(t, testkit.Read(t, dir, "testdata/config.txt"), "precious\n")
		if left, _ := os.ReadDir(tmp); len(left) > 0 {
			t.Errorf("%v left %v", signal, left)
		}
		if signal == syscall.SIGINT {
			testkit.Equal(t, cmd.ProcessState.ExitCode(), 130)
			testkit.Contains(t, stdout.String(), "not-run", "TestReload")
		}
	}
}

func TestAnEndedJobLeavesNoBuildFolder(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		dir := testkit.Tree(t, `
-- go.mod --
module m
go 1.26
-- m_test.go --
package m
import ("os"; "testing"; "time")
func TestWaits(t *testing.T) {
	os.WriteFile("seen", []byte(os.Getenv("GOTMPDIR")), 0o644)
	os.Mkdir("started", 0o700)
	time.Sleep(time.Hour)
}
`)
		cmd, tmp, _ := startIn(t, dir, "test")
		testkit.WaitFor(t, "the test to start", func() bool {
			_, err := os.Stat(filepath.Join(dir, "started"))
			return err == nil
		})
		testkit.Must(t, cmd.Process.Signal(signal))
		_ = cmd.Wait()
		testkit.WaitFor(t, "every process to end", func() bool { return family(tmp) == "" })
		if left, _ := os.ReadDir(tmp); len(left) > 0 {
			t.Errorf("%v left %v", signal, left)
		}
		if os.Getenv("GOTMPDIR") == "" {
			testkit.Equal(t, testkit.Read(t, dir, "seen"), "") // or the test's TempDir would have moved
		}
	}
}
