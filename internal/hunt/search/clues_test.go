package search

import (
	"slices"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/sim"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestTheOrderOfALogIsTried(t *testing.T) {
	simulate(t, "with those that were running, and with -race", func(t *testing.T) {
		p, o := sim.New(passing("TestA"), passing("TestB"), passing("TestC")), options(time.Second)
		o.Strategies = []Strategy{LoggedOrder{}}
		o.Clues = map[string][]Clue{"m": {{Test: "TestC", Order: []string{"TestB", "TestC", "TestA"}, Running: []string{"TestA"}, Race: true}}}
		mustSearch(t, o, p.Pool("TestC"))
		hasRun := func(race bool, tests ...string) bool {
			return slices.ContainsFunc(p.Plans(), func(plan trial.Plan) bool { return plan.Race == race && slices.Equal(plan.Tests, tests) })
		}
		testkit.Equal(t, []bool{hasRun(false, "TestB", "TestC", "TestA"), hasRun(false, "TestA", "TestC"), hasRun(true, "TestC")}, []bool{true, true, true})
	})
}

func TestTheTimeOfALogIsTriedInTheFuture(t *testing.T) {
	simulate(t, "on its weekday and on its date", func(t *testing.T) {
		began := time.Date(1998, time.June, 9, 3, 17, 5, 0, time.UTC)
		k := Known{Tests: []string{"TestA"}, Clues: []Clue{{Test: "TestA", Began: began}}, CostOf: sim.New().Pool().CostOf}
		k.Reached = []Reach{{Point: new(inject.Point), Mark: inject.ReadsWallClock}}
		var instants []string
		for _, plan := range (LoggedTime{}).First(k) {
			instants = append(instants, plan.Clock.Time.Format(time.ANSIC))
		}
		// The fake clock starts on Saturday, 1 January 2000.
		testkit.Equal(t, instants, []string{"Tue Jan  4 03:17:05 2000", "Sat Jun  9 03:17:05 2001"})
	})
}

func TestTheFunctionsInALogsStacksAreChosen(t *testing.T) {
	at := func(function string, line int) Reach {
		return Reach{Point: &inject.Point{Path: "/m/a.go", Function: function, Line: line}, Number: line}
	}
	k := Known{Tests: []string{"TestA"}, Reached: []Reach{at("Close", 3), at("Close", 4), at("Open", 9)}}
	k.Clues = []Clue{{Test: "TestA", Stacks: []trial.Line{{Path: "a.go", Number: 4}, {Path: "b.go", Number: 9}}}}
	testkit.Equal(t, inLoggedFunctions(k), k.Reached[:2])
}
