// Package singleton shows a check-then-act race on a lazily created value.
package singleton

import (
	"embed"

	"github.com/flakelab/flakelab/experiments/spec"
)

//go:embed shared.go flaky.go tempting.go fixed.go
var source embed.FS

// Experiment is the catalogue entry.
var Experiment = spec.Experiment{
	Description: spec.Description{
		Name:      "singleton",
		Layer:     spec.SystemUnderTest,
		Question:  "Two goroutines ask for a singleton at once. How often are two created?",
		Recognise: "Fails more on a quiet machine with several cores; -race may point at it.",
		Remedy:    "Make check and create one step, with sync.OnceValue or a mutex.",
		Lesson:    "Check and act in one step",
		Revealing: spec.Quiet,
		Headline:  spec.LoadLowers,
		Expect: spec.Usual(
			spec.Claim{Variant: spec.Flaky, That: spec.LoadLowers},
			spec.Claim{Variant: spec.Flaky, That: spec.ParallelismRaises},
		),
		Published: &spec.Published{
			Credit: spec.JVM,
			Figures: []spec.Figure{
				{Label: "idle", Fraction: spec.Fraction{Failing: 385, Total: 4000}},
				{Label: "full load", Busy: true, Fraction: spec.Fraction{Failing: 18, Total: 4000}},
				{Label: "one CPU", OneCPU: true, Fraction: spec.Fraction{Failing: 171, Total: 4000}},
			},
			Differs: "The rate depends on how long the constructor takes, which differs. " +
				"The JVM's row for one CPU used the flag ActiveProcessorCount=1, which only sizes its pools, so its threads still run side by side; " +
				"GOMAXPROCS=1 really runs one goroutine at a time.",
		},
	},
	Trials: 5000, QuickTrials: 1000,
	Coverage: spec.Swept,
	Bodies:   map[spec.Variant]func(*spec.T){spec.Flaky: flaky, spec.Tempting: tempting, spec.Fixed: fixed},
	Source:   source,
}
