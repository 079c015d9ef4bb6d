package lab

import (
	"slices"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/loadgen"
)

// Overview holds the results that stand for an experiment. Those not measured are nil.
type Overview struct {
	// Idle and Loaded are of the flaky variant, at the highest GOMAXPROCS.
	Idle, Loaded *Result
	// Tempting and Fixed share a condition.
	Tempting, Fixed *Result
}

// Overview picks the results that stand for the experiment.
func (e Experiment) Overview() Overview {
	o := Overview{Tempting: e.revealing()}
	// The loaded rate is to be compared with the fixes, so it shares their load if it can.
	preferred := loadgen.Load{Kind: loadgen.Processes}
	flaky := AtHighestGOMAXPROCS(e.Of(spec.Flaky))
	if o.Tempting != nil {
		o.Fixed = e.At(spec.Fixed, o.Tempting.Condition)
		if o.Tempting.Load.Kind != loadgen.Idle && slices.Contains(flaky, e.At(spec.Flaky, o.Tempting.Condition)) {
			preferred = o.Tempting.Load
		}
	}
	for _, r := range flaky {
		switch {
		case r.Load.Kind == loadgen.Idle:
			o.Idle = r
		case o.Loaded == nil || r.Load == preferred:
			o.Loaded = r
		}
	}
	return o
}

// revealing returns the tempting variant's result where the experiment expects it to
// fail. If the run left that condition out, it returns the worst.
func (e Experiment) revealing() *Result {
	results, wanted := e.Of(spec.Tempting), e.Subject.Revealing
	if len(results) == 0 {
		return nil
	}
	for _, r := range slices.Backward(results) { // from the highest GOMAXPROCS
		if r.Load.String() == wanted.Load && (r.GOMAXPROCS == 1 || !wanted.OneCPU) {
			return r
		}
	}
	return Worst(results)
}

// At returns a variant's result in one condition, or nil.
func (e Experiment) At(variant spec.Variant, condition Condition) *Result {
	for _, r := range e.Of(variant) {
		if r.Condition == condition {
			return r
		}
	}
	return nil
}

// AtHighestGOMAXPROCS returns the results that are nearest to how tests really run.
func AtHighestGOMAXPROCS(results []*Result) []*Result {
	highest := 0
	for _, r := range results {
		highest = max(highest, r.GOMAXPROCS)
	}
	return slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return r.GOMAXPROCS < highest })
}
