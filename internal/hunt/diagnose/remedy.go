package diagnose

import (
	"fmt"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// remedy says only what the evidence supports. In particular it takes no side between
// the test and the product.
func (e Evidence) remedy(d Diagnosis, p plot) string {
	switch {
	case d.Cause == Unknown || d.Cause == Always || d.Cause == DataRace || d.Cause == Environment:
		return generalRemedies[d.Cause]
	case e.SetUp != nil:
		return "The test relies on what " + trial.Listed(e.SetUp) + " leaves behind. Let it set that up itself."
	case e.Plan.Choices != nil:
		return choiceRemedies[e.Plan.Choices[0].Kind]
	case e.Plan.Clock.IsSet() && e.Plan.Clock.Point != inject.NoPoint:
		return "Two readings of the clock can fall on either side of an edge. Read it once, or let the test set it."
	case e.Plan.Clock.IsSet() && e.Plan.Holds == nil:
		return "The result depends on when the test runs. Let it set the time, and add this instant as a case."
	case len(e.Undone)+len(e.Used) > 0:
		return changeRemedies[append(e.Undone, e.Used...)[0].Kind]
	case p.outlived.Kind != 0:
		return fmt.Sprintf("Make %s wait for %s before it returns.", e.testNamed(p.outlived.Test), e.nameOfGoroutine(e.Failing.Trace, p.outlived.Goroutine))
	case e.Plan.HoldsInCompany():
		return fmt.Sprintf("This test and %s use the same thing at the same time. Give each its own, or do not run them in parallel.", trial.Listed(d.Related))
	case d.Cause == Timing:
		return e.timingRemedy(d, p)
	case d.Cause == Interleaving && p.overtaking.Kind != 0:
		text := fmt.Sprintf("Nothing makes %s come before %s. Wait for the one before the other, or allow for both orders.", e.ownLine(p.held), e.ownLine(p.overtaking))
		if e.NeedsTime == No {
			text += " It fails with the clock stopped too, so a fake clock would not help."
		}
		return text
	default:
		return generalRemedies[d.Cause]
	}
}

// ownLine returns the line of an event, or the one in the test that led there.
func (e Evidence) ownLine(event inject.Event) string {
	if above := e.lineAbove(event); above != inject.NoPoint {
		return e.where(above)
	}
	return e.where(event.Point)
}

func (e Evidence) timingRemedy(d Diagnosis, p plot) string {
	switch {
	case p.timer.Kind == inject.Sleep && !d.IsGuard:
		return fmt.Sprintf("The sleep at %s stands in for a wait. Wait for the state itself, or use testing/synctest. A longer sleep only widens the margin.", e.ownLine(p.timer))
	case p.timer.Kind != 0 && d.IsGuard:
		return fmt.Sprintf("The time-out at %s is one that passing runs never wait for, so a far longer one costs nothing.", e.ownLine(p.timer))
	case p.timer.Kind != 0:
		return fmt.Sprintf("The timer set at %s can fire first. Let the test control that clock, or use testing/synctest.", e.ownLine(p.timer))
	case p.clock.Kind != 0:
		return "The result depends on how much time has passed. Let the test control the clock, or use testing/synctest."
	default:
		return generalRemedies[Timing]
	}
}

var generalRemedies = map[Cause]string{
	Interleaving: "Another goroutine can get ahead at this line. Make the steps one, or wait for the state that the next step needs.",
	Timing:       "The test races a real clock. Wait for state, inject the clock, or use testing/synctest. A longer sleep only widens the margin.",
	DataRace:     "Guard the variable with a mutex, or hand it over through a channel.",
	Order:        "Give each test its own state, and restore what is shared with t.Cleanup.",
	Repeat:       "State survives from one run to the next in a process. Create it in the test, or reset it with t.Cleanup.",
	Environment:  "The test assumes something about the machine. Set that in the test, or remove the assumption.",
	Always:       "This is no flake: the test fails every time.",
	Unknown:      "The evidence does not single out a cause. Try a larger --budget, or --max-stall.",
}

var choiceRemedies = map[inject.Chance]string{
	inject.Select: "Go picks at random among the ready cases of a select. Check the one that must win first, or keep the other from being ready.",
	inject.Map:    "Go picks the order of a map at random. Sort the keys, or look up the entry that is meant.",
	inject.Rand:   "Some random numbers break it. Handle them, or fix the seed and print it on failure.",
}

var changeRemedies = map[string]string{
	"variable":    "Work on a copy of the variable, or restore it with t.Cleanup.",
	"environment": "Use t.Setenv, which restores the variable.",
	"file":        "Keep the file in t.TempDir.",
	"directory":   "Use t.Chdir, which goes back afterwards.",
	"port":        "Listen on port 0, and close the listener with t.Cleanup.",
}
