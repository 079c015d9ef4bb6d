package diagnose

import (
	"math"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestATestEndsWithItsLastParallelSubtest(t *testing.T) {
	parent, subtest := inject.IDOf("TestA"), inject.IDOf("TestA/x")
	worker := inject.Event{Kind: inject.Reached, Goroutine: 4, Test: parent, Time: 5}
	trace := inject.Trace{Events: []inject.Event{
		{Kind: inject.TestBegan, Goroutine: 2, Test: parent, Time: 1},
		{Kind: inject.TestBegan, Goroutine: 3, Test: subtest, Time: 2},
		{Kind: inject.Reached, Goroutine: 3, Test: parent, Time: 3},
		{Kind: inject.TestReturned, Goroutine: 2, Test: parent, Time: 4},
		worker,
		{Kind: inject.TestReturned, Goroutine: 3, Test: subtest, Time: 6},
	}}
	for limit, want := range map[time.Duration]bool{3: false, 5: false, 6: true} {
		_, hasEnded := returnBefore(trace, worker, limit)
		testkit.Equal(t, hasEnded, want)
	}
}

func TestCleanUpInALibraryDoesNotOvertakeTheUsersCode(t *testing.T) {
	ownLine, inLibrary := inject.Event{Point: 1}, inject.Event{Point: math.MaxInt32}
	for name, c := range map[string]struct {
		span
		want bool
	}{
		"nothing else runs":            {span{began: ownLine}, false},
		"only a library runs":          {span{began: ownLine, others: []inject.Event{inLibrary}}, false},
		"the user's code runs too":     {span{began: ownLine, others: []inject.Event{inLibrary, ownLine}}, true},
		"the hold is in a library too": {span{began: inLibrary, others: []inject.Event{inLibrary}}, true},
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, c.showsOvertaking(), c.want) })
	}
}
