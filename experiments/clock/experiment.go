// Package clock shows two readings of the clock on either side of a boundary.
package clock

import (
	"embed"

	"github.com/flakelab/flakelab/experiments/spec"
)

//go:embed shared.go flaky.go tempting.go fixed.go
var source embed.FS

// Experiment is the catalogue entry.
var Experiment = spec.Experiment{
	Description: spec.Description{
		Name:      "clock",
		Layer:     spec.Test,
		Question:  "A test and the code under test each read the clock. How often does a boundary fall between them?",
		Recognise: "Off by exactly one second, minute or day; failures cluster at round times.",
		Remedy:    "Inject the clock, so that both see the same instant.",
		Lesson:    "Inject the clock",
		Revealing: spec.BusyProcesses,
		Expect:    spec.Usual(),
	},
	Trials: 2500, QuickTrials: 2500,
	Bodies: map[spec.Variant]func(*spec.T){spec.Flaky: flaky, spec.Tempting: tempting, spec.Fixed: fixed},
	Source: source,
}
