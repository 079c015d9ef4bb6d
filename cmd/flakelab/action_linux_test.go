package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

// The stand-in prints its arguments, and exits with the first.
const standIn = `-- flakelab --
#!/bin/sh
printf '<%s>' "$@"
exit "$1"
`

func TestTheActionPassesWordsAndStatuses(t *testing.T) {
	dir := testkit.Tree(t, standIn)
	testkit.Must(t, os.Chmod(filepath.Join(dir, "flakelab"), 0o755))
	for _, c := range []struct {
		args, failsIfUnfinished, printed string
		status                           int
	}{
		{"0 --run 'A|B c' $(id) *\n-- -race", "false", "<0><--run><A|B c><$(id)><*><--><-race>", 0},
		{"1", "false", "<1>", 1},
		{"3", "false", "<3>::warning::", 0},
		{"3", "true", "<3>", 3},
	} {
		outputs := filepath.Join(t.TempDir(), "outputs")
		cmd := exec.Command("bash", "../../.github/action/run.sh")
		cmd.Env = []string{
			"PATH=" + dir + ":" + os.Getenv("PATH"), "GITHUB_OUTPUT=" + outputs,
			"FLAKELAB_ARGS=" + c.args, "FLAKELAB_FAIL_IF_UNFINISHED=" + c.failsIfUnfinished,
		}
		printed, _ := cmd.Output()
		testkit.Contains(t, string(printed), c.printed)
		testkit.Equal(t, cmd.ProcessState.ExitCode(), c.status)
		testkit.Equal(t, testkit.Read(t, outputs), "status="+strings.Fields(c.args)[0]+"\n")
	}
}
