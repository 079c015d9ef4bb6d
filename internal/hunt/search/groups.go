package search

import (
	"iter"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// The most that shares one process in a batch.
const batchTests, batchTime = 200, 300 * time.Millisecond

func (v *survey) formBatches() {
	var batch []*test
	var total time.Duration
	for _, t := range v.tests {
		if t.stage != open || t.hasLanes[EachBatch] {
			continue
		}
		usual := v.s.Usual(t.name)
		t.hasLanes[EachBatch] = true
		if usual > batchTime || t.quirks != 0 {
			v.ask(EachBatch, []*test{t}, v.knownOf([]*test{t}))
			continue
		}
		if len(batch) == batchTests || total+usual > batchTime {
			v.ask(EachBatch, batch, v.knownOf(batch))
			batch, total = nil, 0
		}
		batch, total = append(batch, t), total+usual
	}
	if batch != nil {
		v.ask(EachBatch, batch, v.knownOf(batch))
	}
}

// formOrders asks about the package twice at most: without the selected tests that
// are slow, for the sake of the quick ones, and when all are timed with them.
func (v *survey) formOrders(allTimed bool) {
	isSlow := func(t *test) bool { return !t.isElsewhere && (t.stage == untimed || v.s.Usual(t.name) > batchTime) }
	ask := func(leavesOut func(*test) bool) {
		waiting := slices.DeleteFunc(slices.Clone(v.tests), func(t *test) bool { return t.stage != open || t.hasLanes[WholePackage] || leavesOut(t) })
		if len(waiting) == 0 {
			return
		}
		known := v.knownOf(waiting)
		known.Selected = known.Tests
		known.Tests = slices.DeleteFunc(slices.Clone(v.s.Tests), func(name string) bool { return v.named[name] != nil && leavesOut(v.named[name]) })
		if len(v.slowElsewhere) > 0 {
			v.askForLater(waiting, known)
			known.Tests = slices.DeleteFunc(slices.Clone(known.Tests), func(name string) bool { return v.slowElsewhere[name] })
		}
		v.ask(WholePackage, waiting, known)
		for _, t := range waiting {
			t.hasLanes[WholePackage] = true
		}
	}
	if !slices.ContainsFunc(v.tests, func(t *test) bool { return t.hasLanes[WholePackage] }) {
		ask(isSlow)
	}
	if allTimed {
		ask(func(*test) bool { return false })
	}
}

// askForLater gives the strategies for the whole package lanes without a first turn.
func (v *survey) askForLater(tests []*test, known Known) {
	for _, a := range v.s.accounts {
		if a.strategy != nil && a.Scope == WholePackage {
			a.addLane(tests).later = func() iter.Seq[trial.Plan] { return a.strategy.Later(known) }
		}
	}
}
