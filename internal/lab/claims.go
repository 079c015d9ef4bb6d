package lab

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/loadgen"
	"github.com/flakelab/flakelab/stats"
)

// Verdict is what a run's data say of a claim.
type Verdict string

// The verdicts.
const (
	Confirmed    Verdict = "confirmed"
	Contradicted Verdict = "contradicted"
	Inconclusive Verdict = "inconclusive"
)

// Finding is a claim tested on one run.
type Finding struct {
	spec.Claim
	Statement string  `json:"statement"`
	Verdict   Verdict `json:"verdict"`
	Evidence  string  `json:"evidence"`
}

// negligible is the difference in rates below which load counts as irrelevant.
const negligible = 0.10

var claimTests = map[spec.Effect]struct {
	statement string
	test      func(e Experiment, results []*Result) (Verdict, string)
}{
	spec.Fails:             {"%s fails", fails},
	spec.FailsSometimes:    {"%s fails sometimes, not always", failsSometimes},
	spec.NeverFails:        {"%s never fails", neverFails},
	spec.LoadRaises:        {"busy processes raise the rate of %s", loadMoves(+1)},
	spec.LoadLowers:        {"busy processes lower the rate of %s", loadMoves(-1)},
	spec.LoadIsIrrelevant:  {"load does not matter to %s", loadIsIrrelevant},
	spec.ParallelismRaises: {"a higher GOMAXPROCS raises the rate of %s", parallelismRaises},
	spec.SameEverywhere:    {"%s has the same counts in every condition", sameEverywhere},
	spec.MatchesExact:      {"the interval of %s holds the exact rate", matchesExact},
}

func (e Experiment) testClaims() []Finding {
	findings := []Finding{}
	for _, claim := range e.Subject.Expect {
		f := Finding{claim, fmt.Sprintf("%s: %s", claim.Variant, claim.That), Inconclusive, "this flakelab cannot test that"}
		if known, ok := claimTests[claim.That]; ok {
			f.Statement, f.Evidence = fmt.Sprintf(known.statement, claim.Variant), "no trial has run"
			if results := e.Of(claim.Variant); len(results) > 0 {
				f.Verdict, f.Evidence = known.test(e, results)
			}
		}
		findings = append(findings, f)
	}
	return findings
}

// Worst returns the result with the highest rate.
func Worst(results []*Result) *Result {
	return slices.MaxFunc(results, func(a, b *Result) int { return cmp.Compare(a.Rate, b.Rate) })
}

func counted(r *Result) string { return fmt.Sprintf("%d/%d (%s)", r.Failures, r.Trials, r.Condition) }

func fails(_ Experiment, results []*Result) (Verdict, string) {
	if worst := Worst(results); worst.Failures > 0 {
		return Confirmed, "up to " + counted(worst)
	}
	trials := 0
	for _, r := range results {
		trials += r.Trials
	}
	return Inconclusive, fmt.Sprintf("no failure in %d trials", trials)
}

func neverFails(e Experiment, results []*Result) (Verdict, string) {
	verdict, evidence := fails(e, results)
	if verdict == Confirmed {
		return Contradicted, evidence
	}
	return Confirmed, evidence
}

func failsSometimes(_ Experiment, results []*Result) (Verdict, string) {
	mixed := slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return r.Failures == 0 || r.Failures == r.Trials })
	if len(mixed) == 0 {
		return Inconclusive, "no condition had both a pass and a failure"
	}
	return Confirmed, counted(Worst(mixed))
}

// loadMoves looks at the highest GOMAXPROCS, which is how tests really run.
func loadMoves(direction float64) func(Experiment, []*Result) (Verdict, string) {
	return func(e Experiment, results []*Result) (Verdict, string) {
		for _, r := range slices.Backward(results) {
			if r.Load.Kind == loadgen.Processes && r.VersusIdle != nil {
				return directed(e.Idle(r), r, *r.VersusIdle, direction)
			}
		}
		return Inconclusive, "needs the loads idle and processes"
	}
}

// parallelismRaises compares the lowest and highest GOMAXPROCS of the first load.
func parallelismRaises(_ Experiment, results []*Result) (Verdict, string) {
	low := results[0]
	for _, high := range slices.Backward(results) {
		if high.Load == low.Load && high.GOMAXPROCS > low.GOMAXPROCS {
			c := stats.Compare(low.Estimate, high.Estimate)
			c.P = min(1, c.P*float64(len(results)-1)) // Bonferroni, over all the pairs with low
			return directed(low, high, c, +1)
		}
	}
	return Inconclusive, "needs two values of GOMAXPROCS"
}

func directed(from, to *Result, c stats.Comparison, direction float64) (Verdict, string) {
	evidence := fmt.Sprintf("%s (%s) to %s (%s); h = %.2f, %s",
		stats.Percent(from.Rate), from.Condition, stats.Percent(to.Rate), to.Condition, c.CohensH, stats.PValue(c.P))
	switch {
	case c.P >= stats.Alpha:
		return Inconclusive, evidence + MoreTrials(from, to)
	case c.Difference*direction > 0:
		return Confirmed, evidence
	default:
		return Contradicted, evidence
	}
}

// MoreTrials says how many trials would settle an unclear difference, if more would.
func MoreTrials(a, b *Result) string {
	if a.Rate == b.Rate {
		return ""
	}
	needed := stats.TrialsToTell(a.Rate, b.Rate, max(a.DesignEffect, b.DesignEffect))
	if needed <= a.Trials || needed > MaxTrials {
		return ""
	}
	return fmt.Sprintf("; a difference this size needs about %d trials", needed)
}

func loadIsIrrelevant(_ Experiment, results []*Result) (Verdict, string) {
	widest := -1.0
	for _, r := range results {
		if c := r.VersusIdle; c != nil && c.P < stats.Alpha {
			return Contradicted, fmt.Sprintf("%+.1f points (%s), %s", 100*c.Difference, r.Condition, stats.PValue(c.P))
		} else if c != nil {
			widest = max(widest, -c.Low, c.High)
		}
	}
	evidence := fmt.Sprintf("any difference from idle is within %.0f points", math.Ceil(100*widest))
	switch {
	case widest < 0:
		return Inconclusive, "needs idle and another load"
	case widest > negligible:
		return Inconclusive, evidence
	default:
		return Confirmed, evidence
	}
}

func sameEverywhere(_ Experiment, results []*Result) (Verdict, string) {
	if len(results) < 2 {
		return Inconclusive, "needs two conditions"
	}
	failuresInRound := map[int]int{}
	for _, r := range results {
		for _, b := range r.Series {
			if before, seen := failuresInRound[b.Round]; seen && before != b.Failures {
				return Contradicted, fmt.Sprintf("block %d had %d failures, and %d under %s", b.Round+1, before, b.Failures, r.Condition)
			}
			failuresInRound[b.Round] = b.Failures
		}
	}
	return Confirmed, fmt.Sprintf("every block agrees in %d conditions", len(results))
}

func matchesExact(e Experiment, results []*Result) (Verdict, string) {
	r := results[0]
	exact := e.Subject.Exact[r.Variant]
	if exact.Total == 0 {
		return Inconclusive, "the experiment gives no exact rate"
	}
	evidence := fmt.Sprintf("%d of all %d orders fail, %s; measured %s (%s)",
		exact.Failing, exact.Total, stats.Percent(exact.Rate()), stats.Percent(r.Rate), r.Interval)
	if r.Contains(exact.Rate()) {
		return Confirmed, evidence
	}
	return Contradicted, evidence + "; a 95% interval misses one time in twenty"
}
