package search

import (
	"iter"
	"runtime"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Zones runs tests in other time zones.
type Zones struct{}

// The zones lie on both sides of the date line, and off the whole hour.
var zones = []string{"Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kathmandu", "America/New_York", "UTC"}

// Profile names the strategy.
func (Zones) Profile() Profile { return Profile{Name: "time zones", Scope: EachBatch, Share: 1} }

// First tries each zone of this shard once.
func (Zones) First(k Known) (plans []trial.Plan) {
	for i, zone := range zones {
		if k.IsMine(uint64(i)) && runtime.GOOS != "windows" { // Go ignores TZ there
			plans = append(plans, k.under(trial.Setting{Zone: zone})...)
		}
	}
	return plans
}

// Later has nothing: a zone fails a test at once or not at all.
func (Zones) Later(Known) iter.Seq[trial.Plan] { return noPlans }
