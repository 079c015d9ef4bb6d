// Package margin shows how long a goroutine can be held up, and so what the margin
// in a test's time-out is worth.
package margin

import (
	"embed"

	"github.com/flakelab/flakelab/experiments/spec"
)

//go:embed shared.go flaky.go tempting.go fixed.go
var source embed.FS

// Experiment is the catalogue entry.
var Experiment = spec.Experiment{
	Description: spec.Description{
		Name:       "margin",
		Layer:      spec.OSAndHardware,
		Question:   "A test gives a goroutine 0.1 ms of work, and a margin of 1 ms. How often is the goroutine held up for longer?",
		Recognise:  "A time-out many times longer than the work is still missed, now and then, on busy CI.",
		Remedy:     "Wait for the result. Leave the time-out to go test, or make it seconds.",
		Lesson:     "Wait without a short time-out",
		Revealing:  spec.BusyGoroutines,
		Expect:     spec.Usual(),
		Thresholds: []float64{0.1, 1, 10, 100},
	},
	Trials: 10000, QuickTrials: 1500,
	Coverage: spec.EveryLoad,
	Bodies:   map[spec.Variant]func(*spec.T){spec.Flaky: flaky, spec.Tempting: tempting, spec.Fixed: fixed},
	Source:   source,
}
