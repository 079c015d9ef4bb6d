package quarantine

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/proc"
)

// job runs the real flakelab test. The trial fails if a quarantined test does.
func job(t *spec.T, name string, flags ...string) {
	_ = os.Remove(filepath.Join(t.Dir, "attempts"))
	var output strings.Builder
	exit, err := proc.Run(context.Background(), proc.Command{
		Args: append([]string{proc.Self(), "test", "--json", "--attempts", "1"}, flags...), Dir: t.Dir,
		Env:    append([]string{"GITHUB_ACTIONS=", "GITHUB_STEP_SUMMARY="}, spec.PlainGo...),
		Stdout: &output, Stderr: io.Discard,
	})
	var result struct {
		Retried int `json:"attempts_retried"`
		Tests   []struct{ Test, Verdict string }
	}
	if t.Broken(err) || t.Broken(json.Unmarshal([]byte(output.String()), &result)) {
		return
	}
	var passed, bugs, flakes int
	for _, test := range result.Tests {
		switch {
		case test.Verdict == "passed" || test.Verdict == "flaky":
			passed++
		case test.Verdict == "failed" && strings.HasPrefix(test.Test, "TestQuarantined"):
			flakes++
			t.Errorf("%s, a known flake, failed the job", test.Test)
		case test.Verdict == "failed":
			bugs++
		}
	}
	t.Observe(name, passed, bugs+flakes, result.Retried, exit.Code, whyRed(bugs, flakes))
}

const (
	redForBoth   = "red: bugs and flakes"
	redForBugs   = "red: bugs alone"
	redForFlakes = "red: flakes alone"
)

func whyRed(bugs, flakes int) string {
	switch {
	case bugs > 0 && flakes > 0:
		return redForBoth
	case bugs > 0:
		return redForBugs
	case flakes > 0:
		return redForFlakes
	default:
		return "green"
	}
}
