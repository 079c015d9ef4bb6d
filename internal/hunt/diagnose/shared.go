package diagnose

import (
	"cmp"
	"slices"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// findChanges names what the tests before the failing one leave behind for it. undone has
// what, put back just before it, turns its result round. If nothing does, used has the
// files and ports that both were seen to use.
func (x *experiment) findChanges(e Evidence) (undone, used []inject.Change) {
	plan, isTurned := e.Plan, func(r result) bool { return r.StatusOf(x.failure.Name()) == trial.Passed }
	if e.SetUp != nil {
		plan, isTurned = e.Control, func(r result) bool { return r.failed }
	}
	if !x.isControlled() {
		return nil, nil
	}
	probe := func(p inject.StateProbe) result {
		p.Test = x.failure.Test
		probed := x.quick(plan)
		probed.State, probed.Limit = &p, x.Pool.Adapted(plan).Limit+LeastPatience
		return x.try(probed)
	}
	watched := probe(inject.StateProbe{})
	if isTurned(watched) {
		return nil, nil
	}
	// Several variables can lead to the same memory, and the smallest says most.
	changes := slices.SortedFunc(slices.Values(watched.Changes), func(a, b inject.Change) int {
		return cmp.Or(a.Size-b.Size, cmp.Compare(a.Name, b.Name))
	})
	turns := func(undo []inject.Change) bool {
		return len(undo) > 0 && isTurned(probe(inject.StateProbe{Undo: undo})) && isTurned(probe(inject.StateProbe{Undo: undo}))
	}
	const mostSingly = 12 // putting everything back can break something else
	if turns(changes) {
		undone = fewest(changes, turns)
	} else if i := slices.IndexFunc(changes[:min(len(changes), mostSingly)], func(c inject.Change) bool { return turns([]inject.Change{c}) }); i >= 0 {
		undone = changes[i : i+1]
	} else {
		return nil, slices.DeleteFunc(changes, func(c inject.Change) bool { return !c.IsUsed })
	}

	variables := slices.DeleteFunc(slices.Clone(undone), func(c inject.Change) bool { return c.Kind != inject.VariableKind })
	if len(variables) > 0 {
		for _, located := range probe(inject.StateProbe{Locate: variables}).Changes {
			if i := slices.IndexFunc(undone, func(c inject.Change) bool { return c.Kind == located.Kind && c.Name == located.Name }); i >= 0 {
				undone[i].Point = located.Point
			}
		}
	}
	return undone, nil
}

// findLeftover returns a step that a goroutine of an earlier test takes during the failing
// one, if the test passes when that goroutine is kept from it.
func (x *experiment) findLeftover(e Evidence) inject.Event {
	triesLeft := 3
	trace, failing := e.Failing.Trace, inject.IDOf(x.failure.Test)
	hits, isTried, isInTest := map[int]int{}, map[int]bool{}, false
	for _, event := range trace.Events {
		isInTest = isInTest || event.Kind == inject.TestBegan && event.Test == failing
		if event.Kind != inject.Reached || inject.IsSite(event.Point) || event.Test == failing {
			continue
		}
		hits[event.Point]++
		if _, hasReturned := returnBefore(trace, event, event.Time); !isInTest || !hasReturned || isTried[event.Goroutine] || triesLeft == 0 {
			continue
		}
		isTried[event.Goroutine], triesLeft = true, triesLeft-1
		held := x.quick(e.Plan)
		hold := inject.Stall(event.Point, hits[event.Point], hits[event.Point], min(2*e.Failing.Elapsed()+x.MaxStall, trial.LongestStall))
		hold.Test = e.testNamed(event.Test)
		held.Holds = []inject.Hold{hold}
		if likelier(0.1, reliable, func() bool { return x.try(held).StatusOf(x.failure.Name()) == trial.Passed }) {
			return event
		}
	}
	return inject.Event{}
}
