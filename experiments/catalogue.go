// Package experiments is the catalogue of sources of flakiness.
package experiments

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/experiments/clock"
	"github.com/flakelab/flakelab/experiments/collision"
	"github.com/flakelab/flakelab/experiments/leak"
	"github.com/flakelab/flakelab/experiments/maporder"
	"github.com/flakelab/flakelab/experiments/margin"
	"github.com/flakelab/flakelab/experiments/order"
	"github.com/flakelab/flakelab/experiments/overtake"
	"github.com/flakelab/flakelab/experiments/quarantine"
	"github.com/flakelab/flakelab/experiments/retry"
	"github.com/flakelab/flakelab/experiments/selectcase"
	"github.com/flakelab/flakelab/experiments/shipped"
	"github.com/flakelab/flakelab/experiments/singleton"
	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/experiments/timing"
)

// Catalogue lists the experiments in teaching order.
var Catalogue = []spec.Experiment{
	singleton.Experiment,
	timing.Experiment,
	order.Experiment,
	overtake.Experiment,
	margin.Experiment,
	retry.Race,
	retry.Timing,
	maporder.Experiment,
	selectcase.Experiment,
	clock.Experiment,
	collision.Experiment,
	leak.Experiment,
	shipped.Experiment,
	quarantine.Experiment,
}

// Names returns the names in the catalogue.
func Names() []string {
	names := make([]string, len(Catalogue))
	for i, e := range Catalogue {
		names[i] = e.Name
	}
	return names
}

// Named returns one experiment.
func Named(name string) (spec.Experiment, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return spec.Experiment{}, fmt.Errorf("unknown experiment %q; the experiments are %s", name, strings.Join(Names(), ", "))
	}
	return Catalogue[i], nil
}

// Select returns the named experiments in catalogue order, or all for no names.
func Select(names []string) ([]spec.Experiment, error) {
	for _, name := range names {
		if _, err := Named(name); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(Catalogue), func(e spec.Experiment) bool {
		family, _, _ := strings.Cut(e.Name, "-")
		return len(names) > 0 && !slices.Contains(names, e.Name) && !slices.Contains(names, family)
	}), nil
}
