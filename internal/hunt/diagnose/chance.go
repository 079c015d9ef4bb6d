package diagnose

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// sourceOfChance returns a reached statement that is random by design, or
// inject.NoPoint. If the test also has goroutines or timers, the rate must not depend
// on having a second CPU, and must be too high for a slip of the scheduler.
func (x *experiment) sourceOfChance(e Evidence) int {
	if len(e.Undisturbed.Hits) == 0 {
		return inject.NoPoint
	}
	e.Points = x.Pool.Points()
	// What runs at start-up is the same for every test.
	startUp := x.try(trial.Plan{Instrumented: true, Probes: inject.Probes{Trace: true}}).Hits
	reached := slices.DeleteFunc(slices.Sorted(maps.Keys(e.Undisturbed.Hits)), func(point int) bool {
		return e.Undisturbed.Hits[point] <= startUp[point] && e.Points.All[point].Traits&inject.Chance == 0
	})
	sources := slices.DeleteFunc(slices.Clone(reached), func(point int) bool { return e.Points.All[point].Traits&inject.Chance == 0 })
	sources = append(sources, x.Pool.MapLoops(x.ctx, reached)...)
	if len(sources) == 0 {
		return inject.NoPoint
	}
	if e.traitsReached()&(inject.Concurrency|inject.ShortTimer) != 0 {
		oneCPU := e.Plan.With(func(p *trial.Plan) { p.GOMAXPROCS = 1 })
		rate := min(e.With.Rate(), reliable)
		if x.natural.Rate() < 0.01 || !likelier(rate/4, rate, x.fails(oneCPU)) {
			return inject.NoPoint
		}
	}

	// The product comes before the test, whose own loops over maps are mostly tables
	// of cases, and the package under test before others.
	folder := filepath.Dir(x.Pool.Declared[x.failure.Test].Path)
	distance := func(point int) (d int) {
		if e.Points.All[point].InTest() {
			d += 2
		}
		if filepath.Dir(e.Points.All[point].Path) != folder {
			d++
		}
		return d
	}
	return slices.MinFunc(sources, func(a, b int) int { return distance(a) - distance(b) })
}
