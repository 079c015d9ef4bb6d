package diagnose

import (
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Timeline is the part of a traced run that bears on a failure.
type Timeline struct {
	Goroutines []string // their names, in the order in which they first appear
	Moments    []Moment // in order of time
}

// Moment is one goroutine at one line.
type Moment struct {
	Goroutine int           // an index of Goroutines
	Time      time.Duration // since the first moment
	At        trial.Line
	Where     string // At, as it is shown
	Source    string // the text of that line
	Mark      Mark
	// Note says what happened there, if more than that the line was reached.
	Note string
	// Omitted counts the moments that were left out before this one.
	Omitted int
}

// Mark says what part a moment has in the failure.
type Mark string

// The marks. Most moments have none.
const (
	Held     Mark = "held"     // the goroutine starts to wait before the line
	Released Mark = "released" // it goes on
	Decisive Mark = "decisive" // what the failure needs: an overtaking, a timer or a choice
	Failed   Mark = "failed"   // the assertion
)
