// Package selectcase shows a select that finds two cases ready.
package selectcase

import (
	"embed"

	"github.com/flakelab/flakelab/experiments/spec"
)

//go:embed shared.go flaky.go tempting.go fixed.go
var source embed.FS

// Experiment is the catalogue entry.
var Experiment = spec.Experiment{
	Description: spec.Description{
		Name:      "select",
		Layer:     spec.SystemUnderTest,
		Question:  "A worker is cancelled while a job waits, so both cases of its select are ready. How often does it take the job?",
		Recognise: "Work goes on after a cancel or a close, at a steady rate, alone too.",
		Remedy:    "Check the case that must win again after the select. The order of the cases means nothing.",
		Lesson:    "Check the case that must win",
		Revealing: spec.Quiet,
		Expect: spec.Usual(
			spec.Claim{Variant: spec.Flaky, That: spec.LoadIsIrrelevant},
			spec.Claim{Variant: spec.Flaky, That: spec.MatchesExact},
			spec.Claim{Variant: spec.Tempting, That: spec.MatchesExact},
		),
	},
	Trials: 5000, QuickTrials: 2000,
	Bodies: map[spec.Variant]func(*spec.T){spec.Flaky: flaky, spec.Tempting: tempting, spec.Fixed: fixed},
	Source: source,
	Exact:  exact,
}

// The language specification has select choose uniformly among the ready cases.
func exact(variant spec.Variant) spec.Fraction {
	if variant == spec.Fixed {
		return spec.Fraction{Failing: 0, Total: 2}
	}
	return spec.Fraction{Failing: 1, Total: 2}
}
