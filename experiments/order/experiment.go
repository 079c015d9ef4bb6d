// Package order shows tests that share package state running in random order.
package order

import (
	"embed"

	"github.com/flakelab/flakelab/experiments/spec"
)

//go:embed shared.go flaky.go tempting.go fixed.go
var source embed.FS

// Experiment is the catalogue entry.
var Experiment = spec.InRandomOrder(spec.Experiment{
	Description: spec.Description{
		Name:      "order",
		Layer:     spec.Test,
		Question:  "Four tests share a package variable and run in random order. How often does one fail?",
		Recognise: "Passes alone; fails every time with the same -shuffle seed, whatever the load.",
		Remedy:    "Give each test its own state.",
		Lesson:    "Give each test its own state",
		Revealing: spec.Quiet,
		Headline:  spec.SameEverywhere,
		Expect: spec.Usual(
			spec.Claim{Variant: spec.Flaky, That: spec.SameEverywhere},
			spec.Claim{Variant: spec.Flaky, That: spec.MatchesExact},
		),
		Published: &spec.Published{
			Credit: spec.JVM,
			Figures: []spec.Figure{
				{Label: "idle", Fraction: spec.Fraction{Failing: 646, Total: 4000}},
				{Label: "full load", Busy: true, Fraction: spec.Fraction{Failing: 646, Total: 4000}},
			},
			Differs: "Only the seeds differ: the order decides, not the runtime.",
		},
	},
	Trials: 5000, QuickTrials: 1000,
	Source: source,
}, func(spec.Variant) { shared = shop{} }, flaky, tempting, fixed)
