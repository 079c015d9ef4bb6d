package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

// debugged has a test that fails in the recipe's order, under its stall and its
// setting, and a stand-in for dlv that runs the script which a test gives it.
const debugged = `
-- go.mod --
module m
go 1.26
-- m_test.go --
package m

import ("os"; "testing"; "time")

var polluted bool

func TestVictim(t *testing.T) {
	start := time.Now()
	wasPolluted := polluted
	if wasPolluted && time.Since(start) >= 100*time.Millisecond && os.Getenv("GOGC") == "50" {
		t.Error("the recipe's failure")
	}
}

func TestPollutes(t *testing.T) { polluted = true }
-- recipe.json --
{"format": 1, "package": "m", "test": "TestVictim", "cause": "timing", "order": ["TestPollutes", "TestVictim"], "gc_percent": 50,
 "stalls": [{"file": "m_test.go", "function": "TestVictim", "statement": "wasPolluted := polluted", "line": 9,
  "first_hit": 1, "last_hit": 1, "for": "100ms"}]}
-- bin/dlv --
#!/bin/sh
echo "dlv $*"
binary=$2
while [ "$1" != -- ]; do
	case $1 in --init=*) cat "${1#--init=}" ;; esac
	shift
done
shift
eval "$SCRIPT"
`

// debugCommand returns flakelab in a process group of its own, as a shell starts it.
func debugCommand(t *testing.T, script string, args ...string) (cmd *exec.Cmd, tmp string) {
	dir, tmp := testkit.Tree(t, debugged), t.TempDir()
	testkit.Must(t, os.Chmod(filepath.Join(dir, "bin", "dlv"), 0o755))
	cmd = exec.CommandContext(t.Context(), "flakelab", append([]string{"replay", "recipe.json"}, args...)...)
	path := filepath.Join(dir, "bin") + ":" + os.Getenv("PATH")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+tmp, "PATH="+path, "SCRIPT="+script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd, tmp
}

func TestDelveGetsTheFailingCondition(t *testing.T) {
	const script = `read -r typed; echo "typed $typed"; touch written; go version -m "$binary"; "$binary" "$@"; true`
	cmd, _ := debugCommand(t, script, "--debug", "--runs", "3", "--", "-trimpath")
	cmd.Stdin = strings.NewReader("continue\n")
	output, err := cmd.CombinedOutput()
	testkit.Contains(t, string(output),
		"--runs is ignored", "-trimpath is ignored", "this build failed 3 of 3 runs", "break "+cmd.Dir+"/m_test.go:9",
		"dlv exec ", "-test.timeout=0", `" "`+cmd.Dir+`"`, "typed continue", `-gcflags="all=-N -l"`, "-w=false", "the recipe's failure")
	testkit.Must(t, err)
	if _, err := os.Stat(filepath.Join(cmd.Dir, "written")); err == nil {
		t.Error("Delve ran in the checkout")
	}
}

func TestDelveCanRestartTheTest(t *testing.T) {
	const script = `folder=${binary%/*}; before=$(cat "$folder"/* | cksum)
		"$binary" "$@"
		until [ "$(cat "$folder"/* | cksum)" = "$before" ]; do sleep 0.01; done
		"$binary" "$@"; true`
	cmd, _ := debugCommand(t, script, "--debug")
	output, err := cmd.CombinedOutput()
	testkit.Must(t, err)
	testkit.Equal(t, strings.Count(string(output), "the recipe's failure"), 2)
}

func TestDelveListensForAnEditor(t *testing.T) {
	cmd, _ := debugCommand(t, "exit 3", "--listen", "0")
	output, _ := cmd.CombinedOutput()
	testkit.Contains(t, string(output),
		"--headless --listen=127.0.0.1:", "dlv connect 127.0.0.1:", `"mode": "remote"`, `"from": "`+cmd.Dir+`"`, "dlv ended with exit status 3")
	testkit.Equal(t, cmd.ProcessState.ExitCode(), 2)
}

func TestAMissingDelveIsExplained(t *testing.T) {
	cmd, _ := debugCommand(t, "", "--debug")
	cmd.Env = append(cmd.Env, "PATH="+t.TempDir())
	output, _ := cmd.CombinedOutput()
	testkit.Contains(t, string(output), "go install github.com/go-delve/delve/cmd/dlv@latest")
	testkit.Equal(t, cmd.ProcessState.ExitCode(), 2)
}

func TestDelveLeavesNothingBehind(t *testing.T) {
	// Like Delve's, the stand-in's child is in another process group.
	const script = `trap '[ -x "$binary" ]; exit $?' INT; setsid sleep 6000 & : > "$READY"; wait`
	for _, c := range []struct {
		signal  syscall.Signal
		toGroup bool
		status  int
	}{{syscall.SIGINT, true, 0}, {syscall.SIGTERM, false, 130}, {syscall.SIGKILL, false, -1}} {
		cmd, tmp := debugCommand(t, script, "--debug")
		ready := filepath.Join(t.TempDir(), "ready")
		cmd.Env = append(cmd.Env, "READY="+ready)
		testkit.Must(t, cmd.Start())
		testkit.WaitFor(t, "Delve to start", func() bool {
			_, err := os.Stat(ready)
			return err == nil
		})
		receiver := cmd.Process.Pid
		if c.toGroup { // as Ctrl-C is sent
			receiver = -receiver
		}
		testkit.Must(t, syscall.Kill(receiver, c.signal))
		_ = cmd.Wait()
		testkit.Equal(t, cmd.ProcessState.ExitCode(), c.status)
		testkit.WaitFor(t, "every process to end", func() bool { return family(tmp) == "" })
		if left, _ := os.ReadDir(tmp); len(left) > 0 {
			t.Errorf("%v left %v", c.signal, left)
		}
	}
}
