package search

import (
	"iter"
	"math/rand/v2"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Strategy is one way of provoking a failure. It only proposes plans: the scheduler
// runs them, and hands any failure to a diagnosis.
type Strategy interface {
	Profile() Profile
	// First returns the plans that tests must have had to count as searched.
	First(Known) []trial.Plan
	// Later returns plans for whatever time is left. It need not end.
	Later(Known) iter.Seq[trial.Plan]
}

// Strategies returns all that this platform has, the most telling first.
func Strategies() []Strategy {
	return []Strategy{
		Stalls{}, Orders{}, Repeats{}, Fresh{}, Choices{}, Calendar{}, Siblings{}, Leftovers{}, Meetings{}, Libraries{}, RandomStalls{},
		Race{}, Procs{}, Zones{}, Collector{}, Busy{}, Pauses{},
	}
}

// Profile is how the scheduler treats a strategy.
type Profile struct {
	Name  string // for the report: "other orders"
	Scope Scope
	// Share is its part of the machine's time, relative to the other strategies.
	Share float64
	// AtOnce, if set, bounds its runs under way.
	AtOnce int
	// KeepsRealClock is set if its runs must sit through their idle time.
	KeepsRealClock bool
	// Spoils is a quirk with which a test cannot have its runs.
	Spoils pool.Quirk
}

// Scope is what a strategy is asked about.
type Scope int

// The scopes.
const (
	// EachTest asks about one test or subtest, once it is known which points it reaches.
	EachTest Scope = iota
	// AfterOthers does so once it is also known what the tests before it leave running.
	AfterOthers
	// EachBatch asks about tests that are quick enough to share a process.
	EachBatch
	// WholePackage asks about the tests of the package, selected or not.
	WholePackage
)

// Known is what a strategy may use.
type Known struct {
	// Tests is what it is asked about, in the order of the source.
	Tests []string
	// Selected has those that the user has chosen, under WholePackage.
	Selected []string
	// Under EachTest and AfterOthers, Reached has the statements of the test and Library
	// its sites, each in a random order.
	Reached, Library []Reach
	// Chances has the kinds that it meets.
	Chances []inject.Chance
	// Siblings has the other parallel tests, the nearest first, if it is one itself.
	Siblings []string
	// Leftovers has the last steps of the goroutines of earlier tests, under AfterOthers.
	Leftovers []inject.Hold
	// IsControlled is set if the runtime is the patched one. If not, the four above are empty.
	IsControlled bool

	// Clues has what a log shows of the failures that are sought in the package.
	Clues []Clue

	MaxStall time.Duration
	CPUs     int
	HasRace  bool // every binary has the race detector already
	Random   *rand.Rand
	CostOf   func(trial.Plan) pool.Cost

	shard, shards int
	startUpHits   map[int]int
}

// IsWholeTest reports whether it is asked about a top-level test, under EachTest.
func (k Known) IsWholeTest() bool { return k.Tests[0] == trial.TopLevel(k.Tests[0]) }

// ShortStall outlasts the test, so that every other goroutine can get ahead.
func (k Known) ShortStall() time.Duration {
	return trial.TwoFigures(min(max(2*k.Usual(), 3*time.Millisecond), k.MaxStall))
}

// InOwnTest returns a hold that counts only the hits of the test, for a run with others.
func (k Known) InOwnTest(hold inject.Hold) inject.Hold {
	before := min(k.startUpHits[hold.Point], hold.First-1)
	hold.First, hold.Last, hold.Test = hold.First-before, hold.Last-before, trial.TopLevel(k.Tests[0])
	return hold
}

// IsMine reports whether the nth of some things belongs to this machine's shard.
func (k Known) IsMine(n uint64) bool { return n%uint64(k.shards) == uint64(k.shard%k.shards) }

// Plain returns the plan that runs the tests undisturbed.
func (k Known) Plain() trial.Plan { return trial.Plan{Tests: k.Tests} }

// Usual returns how long the tests take, beyond the start of their process.
func (k Known) Usual() time.Duration { return k.CostOf(k.Plain()).Wall - k.CostOf(trial.Plan{}).Wall }

// Filling returns a plan with as many repeats as take about a tenth of a second.
func (k Known) Filling(plan trial.Plan) trial.Plan {
	const fill, most = 100 * time.Millisecond, 1000
	all := k.CostOf(trial.Plan{Tests: plan.Tests, Repeats: most}).Wall
	plan.Repeats = int(most * fill / max(all, fill))
	return plan
}

// inTurn goes round the settings without end. It takes turns between all the tests
// and one of them, and between one pass and many.
func (k Known) inTurn(settings ...trial.Setting) iter.Seq[trial.Plan] {
	return func(yield func(trial.Plan) bool) {
		for round := 0; ; round++ {
			for _, setting := range settings {
				plan := trial.Plan{Tests: k.Tests, Setting: setting}
				if round%4 >= 2 {
					plan.Tests = []string{k.Tests[k.Random.IntN(len(k.Tests))]}
				}
				if round%2 == 0 {
					plan = k.Filling(plan)
				}
				if !yield(plan) {
					return
				}
			}
		}
	}
}

// under returns a plan for each setting.
func (k Known) under(settings ...trial.Setting) (plans []trial.Plan) {
	for _, setting := range settings {
		plans = append(plans, trial.Plan{Tests: k.Tests, Setting: setting})
	}
	return plans
}

func noPlans(func(trial.Plan) bool) {}
