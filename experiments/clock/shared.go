package clock

import (
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// stamp builds an entry and returns the period that it is filed under. Real
// periods are seconds or days; short ones show the same fault sooner.
func stamp(t *spec.T, now func() time.Time, period time.Duration) time.Time {
	t.Work(20 * time.Microsecond)
	return now().Truncate(period)
}
