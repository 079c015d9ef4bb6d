// Package overtake shows a direct call overtaking a message on a connection.
// The story is that of apache/pulsar#26683.
package overtake

import (
	"embed"

	"github.com/flakelab/flakelab/experiments/spec"
)

//go:embed shared.go broker.go flaky.go tempting.go fixed.go
var source embed.FS

// Experiment is the catalogue entry.
var Experiment = spec.Experiment{
	Description: spec.Description{
		Name:      "overtake",
		Layer:     spec.Test,
		Question:  "A test acknowledges over a connection, then rewinds the broker by a direct call. How often does the rewind arrive first?",
		Recognise: "Two paths lead to one component, and a log line appears only in passing runs.",
		Remedy:    "Wait until the component's state shows the first step, then take the second.",
		Lesson:    "Wait for the state",
		Revealing: spec.BusyGoroutines,
		Expect:    spec.Usual(spec.Claim{Variant: spec.Flaky, That: spec.FailsSometimes}),
		Timed:     true,
	},
	Trials: 2000, QuickTrials: 250,
	Coverage: spec.Networked,
	Bodies:   map[spec.Variant]func(*spec.T){spec.Flaky: flaky, spec.Tempting: tempting, spec.Fixed: fixed},
	Source:   source,
}
