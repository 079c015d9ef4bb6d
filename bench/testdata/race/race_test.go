// Package race offers the laboratory's race to the other tools.
package race

import (
	"os"
	"strconv"
	"testing"

	"github.com/flakelab/flakelab/experiments/singleton"
	"github.com/flakelab/flakelab/experiments/spec"
)

// The benchmark calibrates, so that no process of the other tools pays for it.
var speed, _ = strconv.ParseFloat(os.Getenv("SPEED"), 64)

func TestRace(t *testing.T) {
	trial := &spec.T{Speed: spec.Speed(speed)}
	singleton.Experiment.Bodies[spec.Flaky](trial)
	if failure := trial.Outcome().Failure; failure != "" {
		t.Error(failure)
	}
}
