// Package retry shows what retrying does to the failures of other experiments.
package retry

import (
	"embed"

	"github.com/flakelab/flakelab/experiments/singleton"
	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/experiments/timing"
)

//go:embed flaky.go tempting.go fixed.go
var source embed.FS

const attempts = 3

func bodies(subject spec.Experiment) map[spec.Variant]func(*spec.T) {
	return map[spec.Variant]func(*spec.T){
		spec.Flaky:    func(t *spec.T) { flaky(t, subject.Bodies[spec.Flaky]) },
		spec.Tempting: func(t *spec.T) { tempting(t, subject.Bodies[spec.Flaky]) },
		spec.Fixed:    func(t *spec.T) { fixed(t, subject.Bodies[spec.Fixed]) },
	}
}

// Race retries the singleton race.
var Race = spec.Experiment{
	Description: spec.Description{
		Name:      "retry",
		Layer:     spec.Runner,
		Question:  "The singleton race gets up to three attempts. How many real failures end green?",
		Recognise: "The build is green, and the log shows second attempts.",
		Remedy:    "Report every attempt, count a pass on retry as a finding, and fix the cause.",
		Lesson:    "Report each retry",
		Revealing: spec.Quiet,
		Expect:    spec.Usual(),
		Attempts:  attempts,
		Published: &spec.Published{
			Credit:  spec.JVM,
			Figures: []spec.Figure{{Label: "first attempt", Fraction: spec.Fraction{Failing: 167, Total: 2000}}},
			Differs: "On the JVM, 154 runs passed at the second attempt, 12 at the third and 1 never, so 166 of 167 real failures ended green. " +
				"The more often a race fails, and the more its failures come in streaks, the fewer a retry hides.",
		},
	},
	Trials: 2000, QuickTrials: 1000,
	Coverage: spec.QuietOnly,
	Bodies:   bodies(singleton.Experiment),
	Source:   source,
}

// Timing retries the timing assertion while the load that breaks it goes on.
var Timing = spec.Experiment{
	Description: spec.Description{
		Name:      "retry-timing",
		Layer:     spec.Runner,
		Question:  "The timing assertion gets up to three attempts under sustained load. Do retries still hide it?",
		Recognise: "All attempts fail together, whenever the machine is busy.",
		Remedy:    "A retry cannot outlast the load. Assert the work done, not the clock.",
		Lesson:    "Fix it; do not retry it",
		Revealing: spec.BusyProcesses,
		Expect:    spec.Usual(),
		Attempts:  attempts,
	},
	Trials: 100, QuickTrials: 15,
	Coverage: spec.BusyOnly,
	Bodies:   bodies(timing.Experiment),
	Source:   source,
}
