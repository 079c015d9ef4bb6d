// Package shipped shows tests that pass while the program they test fails.
package shipped

import (
	"embed"

	"github.com/flakelab/flakelab/experiments/spec"
)

//go:embed shared.go flaky.go tempting.go fixed.go
var source embed.FS

// Experiment is the catalogue entry.
var Experiment = spec.Experiment{
	Description: spec.Description{
		Name:      "shipped",
		Layer:     spec.Runner,
		Question:  "The tests and the program are two builds. Can go test be green while the program fails?",
		Recognise: "Green CI and a broken release; a blank import in a test file; \"no test files\".",
		Remedy:    "Import what the program needs in the program, run the built binary in a test, and fail when no test ran.",
		Lesson:    "Test what you ship",
		Revealing: spec.Quiet,
		Expect:    spec.Results(greenButBroken, greenButBroken, greenAndWorking),
		Columns:   []string{"tests run", "go test", "the program says", "result"},
	},
	Trials: 5, QuickTrials: 1,
	Coverage: spec.QuietOnly,
	Bodies:   map[spec.Variant]func(*spec.T){spec.Flaky: flaky.trial, spec.Tempting: tempting.trial, spec.Fixed: fixed.trial},
	Source:   source,
	NeedsGo:  true,
	Prepare:  prepare,
}
