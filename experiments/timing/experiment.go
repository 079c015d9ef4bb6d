// Package timing shows an assertion on the wall clock meeting a busy machine.
package timing

import (
	"embed"

	"github.com/flakelab/flakelab/experiments/spec"
)

//go:embed shared.go flaky.go tempting.go fixed.go
var source embed.FS

// Experiment is the catalogue entry.
var Experiment = spec.Experiment{
	Description: spec.Description{
		Name:      "timing",
		Layer:     spec.OSAndHardware,
		Question:  "Work that takes 15 ms must end within 40 ms. How often is it late?",
		Recognise: "Passes at the desk and fails on busy CI; the message names a duration.",
		Remedy:    "Assert the result and the work done. Leave speed to benchmarks.",
		Lesson:    "Count work, not time",
		Revealing: spec.BusyGoroutinesOnOneCPU,
		Headline:  spec.LoadRaises,
		Expect:    spec.Usual(spec.Claim{Variant: spec.Flaky, That: spec.LoadRaises}),
		Deadlines: map[spec.Variant]float64{
			spec.Flaky:    float64(deadline.Milliseconds()),
			spec.Tempting: float64(2 * deadline.Milliseconds()),
		},
		Published: &spec.Published{
			Credit: spec.JVM,
			Figures: []spec.Figure{
				{Label: "idle", Fraction: spec.Fraction{Failing: 0, Total: 300}},
				{Label: "full load", Busy: true, Fraction: spec.Fraction{Failing: 218, Total: 300}},
			},
			Differs: "The operating system's scheduler decides this rate, not the language.",
		},
	},
	Trials: 200, QuickTrials: 18,
	Coverage: spec.Swept,
	Bodies:   map[spec.Variant]func(*spec.T){spec.Flaky: flaky, spec.Tempting: tempting, spec.Fixed: fixed},
	Source:   source,
}
