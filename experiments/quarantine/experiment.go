// Package quarantine shows one suite of six tests under three CI jobs.
package quarantine

import (
	"context"
	"embed"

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
		Lesson:    "Gate without the quarantine",
		Revealing: spec.Quiet,
		Expect:    spec.Results(redForBoth, redForFlakes, redForBugs),
		Columns:   []string{"job", "passed", "failed", "attempts retried", "exit", "result"},
	},
	Trials: 5, QuickTrials: 1,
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
