// Package leak shows an innocent test failing for what earlier ones leaked.
package leak

import (
	"embed"

	"github.com/flakelab/flakelab/experiments/spec"
)

//go:embed shared.go flaky.go tempting.go fixed.go
var source embed.FS

// Experiment is the catalogue entry.
var Experiment = spec.InRandomOrder(spec.Experiment{
	Description: spec.Description{
		Name:      "leak",
		Layer:     spec.SystemUnderTest,
		Question:  "Five tests each leak a connection from a small pool. How often does the sixth, which leaks none, fail?",
		Recognise: "A test that runs late fails with \"too many\" or a time-out, and passes alone.",
		Remedy:    "Release on every path, and check at the end of each test that all is given back.",
		Lesson:    "Release on every path",
		Revealing: spec.Quiet,
		Expect: spec.Usual(
			spec.Claim{Variant: spec.Flaky, That: spec.SameEverywhere},
			spec.Claim{Variant: spec.Flaky, That: spec.MatchesExact},
		),
	},
	Trials: 5000, QuickTrials: 1000,
	Source: source,
}, func(spec.Variant) { inUse = 0 }, flaky, tempting, fixed)
