package search

import (
	"iter"
	"path/filepath"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/calendar"
	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Clue is what a log shows of the run in which a test failed.
type Clue struct {
	Test string
	// Order has the tests that had begun, or else all in the order of a shuffle. It is nil
	// if the log does not tell.
	Order []string
	// Running has the other tests that had not ended.
	Running []string
	Race    bool
	// Began is about when the test did, if the log has times.
	Began time.Time
	// Stacks has the lines in its dumps of goroutines, each with only the name of its file.
	Stacks []trial.Line
}

// StrategiesWithClues returns all strategies, after those that follow Options.Clues.
func StrategiesWithClues() []Strategy {
	return append([]Strategy{LoggedOrder{}, LoggedTime{}, LoggedStacks{}}, Strategies()...)
}

// cluesOn returns those about a test or one of its subtests.
func (k Known) cluesOn(tests ...string) []Clue {
	plan := trial.Plan{Tests: tests}
	return slices.DeleteFunc(slices.Clone(k.Clues), func(c Clue) bool { return !plan.Runs(c.Test) })
}

// LoggedOrder runs the tests as the log shows them: in its order, and with its -race.
type LoggedOrder struct{}

// Profile names the strategy.
func (LoggedOrder) Profile() Profile {
	return Profile{Name: "the run as in the log", Scope: WholePackage, Share: 6}
}

// First does so once.
func (LoggedOrder) First(k Known) (plans []trial.Plan) {
	for _, c := range k.cluesOn(k.Selected...) {
		if c.Order != nil {
			plans = append(plans, trial.Plan{Tests: c.Order, Instrumented: true})
		}
		if c.Running != nil {
			plans = append(plans, trial.Plan{Tests: append(slices.Clip(c.Running), c.Test), Instrumented: true})
		}
		if c.Race && !k.HasRace {
			plans = append(plans, trial.Plan{Tests: []string{c.Test}, Setting: trial.Setting{Race: true}})
		}
	}
	return plans
}

// Later does so again and again.
func (o LoggedOrder) Later(k Known) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		plans := o.First(k)
		for i := 0; len(plans) > 0; i++ {
			if !yield(plans[i%len(plans)]) {
				return
			}
		}
	}
}

// LoggedTime sets the clock of a test that reads it to the time of day in the log.
type LoggedTime struct{}

// Profile names the strategy.
func (LoggedTime) Profile() Profile {
	return Profile{Name: "the time in the log", Scope: EachTest, Share: 6, Spoils: pool.NeedsTodaysDate}
}

// First tries it on the same day of the week, and on the same date. Both lie ahead, as
// the clocks of all recipes do.
func (LoggedTime) First(k Known) (plans []trial.Plan) {
	if len(clockReadings(k)) == 0 {
		return nil
	}
	now := time.Now()
	for _, c := range k.cluesOn(k.Tests...) {
		if c.Began.IsZero() {
			continue
		}
		const week = 7 * 24 * time.Hour
		began := c.Began.UTC()
		sameWeekday := began.Add(now.Sub(began).Truncate(week) + week)
		sameDate := began.AddDate(now.Year()+1-began.Year(), 0, 0)
		for _, instant := range []time.Time{sameWeekday, sameDate} {
			plans = append(plans, startingAt(k, calendar.Instant{Time: instant, Zone: "UTC"}))
		}
	}
	return plans
}

// Later has nothing.
func (LoggedTime) Later(Known) iter.Seq[trial.Plan] { return noPlans }

// LoggedStacks stalls the functions in which the log's goroutines stood.
type LoggedStacks struct{}

// Profile names the strategy.
func (LoggedStacks) Profile() Profile {
	return Profile{Name: "delays in the log's stacks", Scope: EachTest, Share: 12}
}

// First stalls their conflicts, sooner than Stalls would come to them.
func (LoggedStacks) First(k Known) []trial.Plan {
	return slices.Collect(sweep(k, inLoggedFunctions(k), []pass{{at: conflicting, hits: firstHit}, {at: conflicting, hits: lastHit}}))
}

// Later stalls them at random.
func (LoggedStacks) Later(k Known) iter.Seq[trial.Plan] {
	k.Reached = inLoggedFunctions(k)
	return RandomStalls{}.Later(k)
}

func inLoggedFunctions(k Known) []Reach {
	isLogged := map[string]bool{}
	for _, c := range k.cluesOn(k.Tests...) {
		for _, r := range k.Reached {
			if slices.Contains(c.Stacks, trial.Line{Path: filepath.Base(r.Path), Number: r.Line}) {
				isLogged[r.Function] = true
			}
		}
	}
	return keep(k.Reached, func(r Reach) bool { return isLogged[r.Function] })
}

// loggedFirst moves the siblings that were running in the log to the front.
func loggedFirst(siblings []string, clues []Clue) []string {
	var running, others []string
	for _, name := range siblings {
		if slices.ContainsFunc(clues, func(c Clue) bool { return slices.Contains(c.Running, name) }) {
			running = append(running, name)
		} else {
			others = append(others, name)
		}
	}
	return append(running, others...)
}
