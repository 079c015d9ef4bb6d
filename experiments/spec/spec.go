// Package spec is the contract between an experiment and the laboratory.
//
// An experiment is three short test bodies and what it expects of them. It
// makes no load, computes no statistic and prints nothing.
package spec

import (
	"context"
	"io/fs"
)

// Variant is one of the three ways in which an experiment's test is written.
type Variant string

// The variants. Each lives in a file of its name.
const (
	Flaky    Variant = "flaky"    // the bug
	Tempting Variant = "tempting" // the fix people try first, which is not one
	Fixed    Variant = "fixed"
)

// Variants lists the variants in teaching order.
var Variants = []Variant{Flaky, Tempting, Fixed}

// Layer is where a source of flakiness lives.
type Layer string

// The four layers, after the Google Testing Blog (2020 and 2021).
const (
	Test            Layer = "test"
	Runner          Layer = "runner"
	SystemUnderTest Layer = "system under test"
	OSAndHardware   Layer = "OS and hardware"
)

// Coverage is the set of conditions that is worth an experiment's time when
// the user names none.
type Coverage int

// The coverages.
const (
	Grid      Coverage = iota // the default grid
	Swept                     // the grid, and sweeps of the flaky variant
	Networked                 // the grid, with few trials beside busy goroutines, which starve the network poller
	EveryLoad                 // each kind of load, with all CPUs
	QuietOnly                 // one idle condition
	BusyOnly                  // one condition with sustained load
)

// Setting names a condition in a way that fits any machine.
type Setting struct {
	Load   string `json:"load"`
	OneCPU bool   `json:"one_cpu,omitempty"`
}

// The settings that an experiment can ask for.
var (
	Quiet                  = Setting{Load: "idle"}
	BusyProcesses          = Setting{Load: "processes"}
	BusyGoroutines         = Setting{Load: "goroutines"}
	BusyGoroutinesOnOneCPU = Setting{Load: "goroutines", OneCPU: true}
)

// Description is the part of an experiment that a record keeps, so that a
// report shows what was measured even after the experiment has changed.
type Description struct {
	// Name is in lower case. "retry-timing" is also run when "retry" is asked for.
	Name      string `json:"name"`
	Layer     Layer  `json:"layer,omitempty"`
	Question  string `json:"question"`
	Recognise string `json:"recognise,omitempty"`
	Remedy    string `json:"remedy,omitempty"`
	// Lesson is the remedy in a few words. It is advice, so it states no result.
	Lesson string  `json:"lesson,omitempty"`
	Expect []Claim `json:"expect"`
	// Headline is the expectation, if any, that even the shortest report shows.
	Headline Effect `json:"headline,omitempty"`
	// Revealing is where the tempting variant is expected to fail. It is named
	// beforehand, because the worst of several measured rates is biased upward.
	Revealing Setting `json:"revealing,omitzero"`
	// Columns are set if trials give the same result every time, so that a table of
	// what they pass to T.Observe says more than a rate. The last sums up the others.
	Columns []string `json:"columns,omitempty"`
	// Thresholds, in milliseconds, make the laboratory count the trials that pass a
	// longer time to T.HeldUp.
	Thresholds []float64 `json:"thresholds_ms,omitempty"`
	// Deadlines, in milliseconds, make the laboratory keep every duration.
	Deadlines map[Variant]float64 `json:"deadlines_ms,omitempty"`
	// Attempts is the limit that the bodies pass to T.Retry, if they do.
	Attempts int `json:"attempts,omitempty"`
	// Timed asks for the mean time of a trial to be shown.
	Timed     bool       `json:"timed,omitempty"`
	Published *Published `json:"published,omitempty"`
}

// Experiment is one source of flakiness.
type Experiment struct {
	Description
	Trials, QuickTrials int // per cell
	Coverage            Coverage
	Bodies              map[Variant]func(*T)
	// Source holds a file per variant, and perhaps others that they share.
	Source fs.FS
	// Exact is optional. It counts the ways a trial can go, and those that fail.
	Exact func(Variant) Fraction
	// NeedsGo is set if the experiment calls the go command.
	NeedsGo bool
	// Prepare is optional. It runs once, before any load, and fills the folder
	// that every trial then finds in T.Dir.
	Prepare func(ctx context.Context, dir string) error
}

// Fraction is an exact failure rate.
type Fraction struct {
	Failing int `json:"failing"`
	Total   int `json:"total"`
}

// Rate returns the fraction as a number.
func (f Fraction) Rate() float64 { return float64(f.Failing) / float64(f.Total) }

// Claim is something an experiment expects of one variant. The report tests it.
type Claim struct {
	Variant Variant `json:"variant"`
	That    Effect  `json:"that"`
	// Result is the value of the last column that EndsIn expects.
	Result string `json:"result,omitempty"`
}

// Effect is what a claim says. Its value is stored in records.
type Effect string

// The effects.
const (
	Fails             Effect = "fails"              // under some condition
	FailsSometimes    Effect = "fails-sometimes"    // and also passes there
	NeverFails        Effect = "never-fails"        // under any condition
	LoadRaises        Effect = "load-raises"        // busy processes raise the rate
	LoadLowers        Effect = "load-lowers"        // busy processes lower it
	LoadIsIrrelevant  Effect = "load-is-irrelevant" // no load moves it by ten points
	ParallelismRaises Effect = "parallelism-raises" // a higher GOMAXPROCS raises it
	SameEverywhere    Effect = "same-everywhere"    // identical counts in every condition
	MatchesExact      Effect = "matches-exact"      // the measured rate agrees with the exact one
	EndsIn            Effect = "ends-in"            // every trial observes the claim's Result
)

// Usual returns what every experiment expects, followed by its own claims.
func Usual(own ...Claim) []Claim {
	usual := []Claim{{Variant: Flaky, That: Fails}, {Variant: Tempting, That: Fails}, {Variant: Fixed, That: NeverFails}}
	return append(usual, own...)
}

// Results returns what an experiment with Columns expects of its three variants.
func Results(flaky, tempting, fixed string) []Claim {
	return []Claim{{Flaky, EndsIn, flaky}, {Tempting, EndsIn, tempting}, {Fixed, EndsIn, fixed}}
}

// Published is somebody else's measurement of the flaky variant's phenomenon.
type Published struct {
	Credit  string   `json:"credit"`
	Figures []Figure `json:"figures"`
	// Differs says why Go may give other figures.
	Differs string `json:"differs"`
}

// Figure is one published count, and the condition of ours that is nearest.
type Figure struct {
	Fraction
	Label  string `json:"label"`
	Busy   bool   `json:"busy,omitempty"`
	OneCPU bool   `json:"one_cpu,omitempty"`
}

// JVM credits the measurement that the laboratory reproduces.
const JVM = `bigywater.tech, "Flaky Test 治理": JDK 21, macOS arm64, 10 logical CPUs, 30 spinning processes as load`
