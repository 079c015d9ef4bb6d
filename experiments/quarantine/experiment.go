// Package quarantine shows one suite of six tests under three CI jobs.
package quarantine

import (
	"context"
	"embed"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/proc"
)

//go:embed flaky.go tempting.go fixed.go suite.txt
var source embed.FS

// Experiment is the catalogue entry.
var Experiment = spec.Experiment{
	Description: spec.Description{
		Name:      "quarantine",
		Layer:     spec.Runner,
		Question:  "Six tests, two of them quarantined, run as three CI jobs. In which does a known flake add to the red?",
		Recognise: "People rerun red builds without reading them.",
		Remedy:    "Gate merges without the quarantine, run it in a job that blocks nothing, and give each entry an end date.",
		Expect:    spec.Usual(),
	},
	Trials: 20, QuickTrials: 1,
	Coverage: spec.QuietOnly,
	Bodies:   map[spec.Variant]func(*spec.T){spec.Flaky: flaky, spec.Tempting: tempting, spec.Fixed: fixed},
	Source:   source,
	NeedsGo:  true,
	Prepare:  prepare,
}

func prepare(ctx context.Context, dir string) error {
	suite, _ := source.ReadFile("suite.txt")
	if err := spec.WriteFiles(dir, map[string]string{"go.mod": "module suite\n", "suite_test.go": string(suite)}); err != nil {
		return err
	}
	// This warms the build cache, so that no trial has to.
	_, err := proc.Output(ctx, proc.Command{Args: []string{"go", "test", "-run", "TestStable"}, Dir: dir, Env: spec.PlainGo})
	return err
}

// job runs the real flakelab test. The trial fails if a quarantined test does.
func job(t *spec.T, name string, flags ...string) {
	_ = os.Remove(filepath.Join(t.Dir, "attempts"))
	var output strings.Builder
	exit, err := proc.Run(context.Background(), proc.Command{
		Args: append([]string{proc.Self(), "test", "--json", "--attempts", "1"}, flags...), Dir: t.Dir,
		Env: append([]string{"GITHUB_ACTIONS=", "GITHUB_STEP_SUMMARY="}, spec.PlainGo...), Stdout: &output, Stderr: new(strings.Builder),
	})
	var result struct {
		Retried int `json:"attempts_retried"`
		Tests   []struct{ Test, Verdict string }
	}
	if t.Broken(err) || t.Broken(json.Unmarshal([]byte(output.String()), &result)) {
		return
	}
	verdicts := map[string]int{}
	for _, test := range result.Tests {
		if verdicts[test.Verdict]++; test.Verdict == "failed" && strings.HasPrefix(test.Test, "TestQuarantined") {
			t.Errorf("%s, a known flake, failed the job", test.Test)
		}
	}
	t.Logf("%s: %d passed, %d failed, %d attempts retried, exit %d", name, verdicts["passed"]+verdicts["flaky"], verdicts["failed"], result.Retried, exit.Code)
}
