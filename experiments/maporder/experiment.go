// Package maporder shows an assertion on the order in which a map is iterated.
package maporder

import (
	"embed"

	"github.com/flakelab/flakelab/experiments/spec"
)

//go:embed shared.go flaky.go tempting.go fixed.go
var source embed.FS

// Experiment is the catalogue entry.
var Experiment = spec.Experiment{
	Description: spec.Description{
		Name:      "maporder",
		Layer:     spec.Test,
		Question:  "A test compares the keys of a map with a list. How often do they come in a different order?",
		Recognise: "Fails at a steady rate, alone too, with the right items in another order.",
		Remedy:    "Sort before comparing, or compare as sets.",
		Lesson:    "Sort before you compare",
		Revealing: spec.Quiet,
		Expect:    spec.Usual(spec.Claim{Variant: spec.Flaky, That: spec.LoadIsIrrelevant}),
	},
	Trials: 5000, QuickTrials: 2000,
	Bodies: map[spec.Variant]func(*spec.T){spec.Flaky: flaky, spec.Tempting: tempting, spec.Fixed: fixed},
	Source: source,
}
