package hunt

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/signature"
)

// Cause is the kind of a flake.
type Cause string

// The causes.
const (
	Interleaving Cause = "interleaving"
	Timing       Cause = "timing"
	DataRace     Cause = "data-race"
	Order        Cause = "order"
	Repeat       Cause = "repeat"
	Environment  Cause = "environment"
	Random       Cause = "random"
	Always       Cause = "always"
	Unknown      Cause = "unknown"
)

var remedies = map[Cause]string{
	Interleaving: "Another goroutine can get ahead at this line. Suspect the product first: make the steps one, or wait for the state that the next step needs.",
	Timing:       "The test races a real clock. Wait for state, inject the clock, or use testing/synctest. A longer sleep only widens the margin.",
	DataRace:     "Guard the variable with a mutex, or hand it over through a channel.",
	Order:        "Give each test its own state, and restore what is shared with t.Cleanup.",
	Repeat:       "State survives from one run to the next in a process. Create it in the test, or reset it with t.Cleanup.",
	Environment:  "The test assumes something about the machine. Set that in the test, or remove the assumption.",
	Random:       "Sort before comparing, or fix the seed and print it on failure.",
	Always:       "This is no flake: the test fails every time.",
	Unknown:      "The evidence does not single out a cause. Try a larger --budget, or --max-stall.",
}

// Rate is a count of runs.
type Rate struct {
	Failures int `json:"failures"`
	Runs     int `json:"runs"`
}

func (r Rate) String() string { return fmt.Sprintf("%d/%d", r.Failures, r.Runs) }

// Finding is one way in which a test fails.
type Finding struct {
	Package string   `json:"package"`
	Test    string   `json:"test"`
	Cause   Cause    `json:"cause"`
	Where   string   `json:"where"`
	Source  string   `json:"source"` // the line at Where
	Related []string `json:"related"`
	// Margin is the shortest stall that breaks the test.
	Margin    Duration `json:"margin,omitempty"`
	Condition string   `json:"condition"`
	Control   string   `json:"control,omitempty"` // what Without ran
	With      Rate     `json:"with"`
	Without   Rate     `json:"without"`
	// Failure is brief. The file at Output has all of it, with any goroutine dump.
	Failure       string   `json:"failure"`
	Output        string   `json:"output"`
	OnlyInPassing []string `json:"only_in_passing,omitempty"`
	OnlyInFailing []string `json:"only_in_failing,omitempty"`
	Remedy        string   `json:"remedy"`
	Recipe        string   `json:"recipe"`
	FoundAfter    float64  `json:"found_after_seconds"`
	ShrinkRuns    int      `json:"shrink_runs"`

	recipe   Recipe
	fullText string
}

func (q *inquiry) finding(cause Cause, c condition, e evidence) *Finding {
	passing, failed := q.s.suspect.harmless, e.failure
	if q.s.told != nil {
		failed = *q.s.told
	}
	f := &Finding{
		Package: q.pkg.ImportPath, Test: q.s.test, Cause: cause, Related: others(c.tests, q.s.test),
		With: Rate{e.with.Failures, e.with.Trials}, Without: Rate{e.without.Failures, e.without.Trials},
		Failure: q.brief(failed), Remedy: remedies[cause], FoundAfter: q.s.at.Sub(q.firstBuilt).Seconds(),
		OnlyInPassing: e.lines.onlyIn(0, func(string) bool { return true }), recipe: q.recipeFor(cause, c, failed), fullText: failed.text,
	}
	// From the assertion on, the lines are the failure itself.
	lead, _, _ := strings.Cut(failed.text, failed.assertedAt(passing)+": ")
	f.OnlyInFailing = e.lines.onlyIn(1, func(line string) bool {
		return slices.ContainsFunc(strings.Split(lead, "\n"), func(l string) bool { return signature.Normalise(l) == line })
	})
	if f.recipe.Unconfirmed = e.with.Failures == 0; failed.kind == hang {
		f.recipe.HangAfter = Duration(twoFigures(q.hangLimit(c, 2*searchFloor)))
	}
	if f.Condition = f.recipe.Describe(); e.without.Trials > 0 {
		f.Control = "without it"
		if !c.disturbed() {
			f.Control = "alone and once"
		}
	}
	f.Where = q.whereItFailed(failed, passing)
	f.Source = sourceLine(f.Where)
	if c.delays != nil && cause != DataRace {
		f.at(q.points.Points[c.delays[0].Point])
	}
	return f
}

func (f *Finding) at(p inject.Point) {
	f.Where = fmt.Sprintf("%s:%d", gotest.Shown(p.Path), p.Line)
	f.Source = sourceLine(f.Where)
}

// sourceLine returns the line at "path:line", or "".
func sourceLine(where string) string {
	split := strings.LastIndexByte(where, ':')
	text, _ := os.ReadFile(where[:split])
	number, _ := strconv.Atoi(where[split+1:])
	if lines := strings.Split(string(text), "\n"); number >= 1 && number <= len(lines) {
		return strings.TrimSpace(lines[number-1])
	}
	return ""
}

// needs turns the finding into one of a test that fails without its set-up.
func (f *Finding) needs(setUp []string) {
	f.Related, f.Control = setUp, "after "+listed(setUp)
	f.Remedy = "The test relies on what another leaves behind. Let it set that up itself."
}

// record keeps the better of two findings for one sighting.
func (q *inquiry) record(f *Finding, settles bool) {
	score := func(f *Finding) float64 {
		if f == nil || f.Cause == Unknown {
			return -1
		}
		// A line to blame is worth more than a somewhat higher rate.
		return float64(f.With.Failures)/float64(max(1, f.With.Runs)) + 0.6*float64(min(1, len(f.recipe.Stalls)))
	}
	if settles || score(f) >= score(q.s.finding) {
		q.s.finding = f
	}
	q.s.suspect.settled = q.s.suspect.settled || settles
}

func (q *inquiry) recipeFor(cause Cause, c condition, f failure) Recipe {
	r := Recipe{
		Format: RecipeFormat, Package: q.pkg.ImportPath, Test: f.test, Cause: cause, Setting: c.Setting,
		Build: buildOf(q.tool.Flags), Usual: Duration(q.s.suspect.usual.Round(time.Millisecond)),
	}
	if f.innermost != f.test {
		r.Subtest = f.innermost
	}
	if run := q.tool.Flags.Value("run"); strings.Contains(run, "/") {
		r.Only = q.pattern.Only(f.test)
	}
	if len(c.tests) > 1 {
		r.Order = c.tests
	}
	if c.count > 1 {
		r.Repeats = c.count
	}
	for _, d := range c.delays {
		r.Stalls = append(r.Stalls, Stall{q.points.PlaceOf(d.Point), d.First, d.Last, Duration(d.For)})
	}
	return r
}
