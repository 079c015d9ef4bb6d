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
	Statement string `json:"statement"`
	Judgement
}

// Judgement is a verdict and its grounds.
type Judgement struct {
	Verdict  Verdict `json:"verdict"`
	Evidence string  `json:"evidence"`
	// Statistics has the effect size and the p-value, if the verdict rests on a test.
	Statistics string `json:"statistics,omitempty"`
}

// negligible is how near a rate must be pinned down to confirm that it is zero, exact
// or unmoved by load.
const negligible = 0.10

// contradictionLevel is the p-value below which a claim counts as contradicted. The
// claims of a run share one chance in twenty of a false contradiction (Bonferroni).
func contradictionLevel(subjects []Subject) float64 {
	claims := 0
	for _, s := range subjects {
		claims += len(s.Expect)
	}
	return stats.Alpha / float64(max(1, claims))
}

// claimTest judges claims about one variant.
type claimTest struct {
	spec.Claim
	experiment         Experiment
	results            []*Result
	contradictionLevel float64
}

var knownEffects = map[spec.Effect]struct {
	statement string
	judge     func(claimTest) Judgement
}{
	spec.Fails:             {"%s fails", claimTest.fails},
	spec.FailsSometimes:    {"%s fails sometimes, not always", claimTest.failsSometimes},
	spec.NeverFails:        {"%s never fails", claimTest.neverFails},
	spec.LoadRaises:        {"busy processes raise the rate of %s", func(c claimTest) Judgement { return c.loadMoves(+1) }},
	spec.LoadLowers:        {"busy processes lower the rate of %s", func(c claimTest) Judgement { return c.loadMoves(-1) }},
	spec.LoadIsIrrelevant:  {"load does not matter to %s", claimTest.loadIsIrrelevant},
	spec.ParallelismRaises: {"a higher GOMAXPROCS raises the rate of %s", claimTest.parallelismRaises},
	spec.SameEverywhere:    {"%s has the same counts in every condition", claimTest.sameEverywhere},
	spec.MatchesExact:      {"%s fails at its exact rate", claimTest.matchesExact},
	spec.EndsIn:            {"%s gives the expected result", claimTest.endsIn},
}

func (e Experiment) testClaims(contradictionLevel float64) []Finding {
	findings := []Finding{}
	for _, claim := range e.Subject.Expect {
		f := Finding{claim, fmt.Sprintf("%s: %s", claim.Variant, claim.That), inconclusive("this flakelab cannot test that")}
		if known, ok := knownEffects[claim.That]; ok {
			f.Statement, f.Judgement = fmt.Sprintf(known.statement, claim.Variant), inconclusive("no trial has run")
			if results := e.Of(claim.Variant); len(results) > 0 {
				f.Judgement = known.judge(claimTest{claim, e, results, contradictionLevel})
			}
		}
		findings = append(findings, f)
	}
	return findings
}

func inconclusive(evidence string) Judgement {
	return Judgement{Verdict: Inconclusive, Evidence: evidence}
}

// Worst returns the result with the highest rate.
func Worst(results []*Result) *Result {
	return slices.MaxFunc(results, func(a, b *Result) int { return cmp.Compare(a.Rate, b.Rate) })
}

func counted(r *Result) string { return fmt.Sprintf("%d/%d (%s)", r.Failures, r.Trials, r.Condition) }

func (c claimTest) fails() Judgement {
	if worst := Worst(c.results); worst.Failures > 0 {
		return Judgement{Verdict: Confirmed, Evidence: "up to " + counted(worst)}
	}
	trials := 0
	for _, r := range c.results {
		trials += r.Trials
	}
	return inconclusive(fmt.Sprintf("0/%d in all", trials))
}

// neverFails can only bound the rate. It does so where the other variants fail, since
// passes in a condition that breaks nothing say nothing of the fix.
func (c claimTest) neverFails() Judgement {
	j := c.fails()
	if j.Verdict == Confirmed {
		j.Verdict = Contradicted
		return j
	}
	conditions, toBeat := []Condition{c.results[0].Condition}, negligible
	if flaky := c.experiment.Of(spec.Flaky); len(flaky) > 0 && c.Variant != spec.Flaky {
		worst := Worst(flaky)
		conditions, toBeat = []Condition{worst.Condition}, min(toBeat, worst.Rate)
	}
	if tempting := c.experiment.revealing(); tempting != nil {
		conditions = append(conditions, tempting.Condition)
	}
	var leastSure *Result
	for _, condition := range conditions {
		r := c.experiment.At(c.Variant, condition)
		if r == nil {
			return inconclusive(fmt.Sprintf("%s, but no trial under %s", j.Evidence, condition))
		}
		if leastSure == nil || r.High > leastSure.High {
			leastSure = r
		}
	}
	j.Evidence += fmt.Sprintf("; its rate is below %s (%s)", stats.Percent(leastSure.High), leastSure.Condition)
	if leastSure.High < toBeat {
		j.Verdict = Confirmed
	}
	return j
}

func (c claimTest) failsSometimes() Judgement {
	mixed := slices.DeleteFunc(slices.Clone(c.results), func(r *Result) bool { return r.Failures == 0 || r.Failures == r.Trials })
	if len(mixed) == 0 {
		return inconclusive("no condition had both a pass and a failure")
	}
	return Judgement{Verdict: Confirmed, Evidence: counted(Worst(mixed))}
}

// loadMoves looks at the highest GOMAXPROCS, which is how tests really run.
func (c claimTest) loadMoves(direction float64) Judgement {
	for _, r := range slices.Backward(c.results) {
		if r.Load.Kind == loadgen.Processes && r.VersusIdle != nil {
			return c.directed(c.experiment.Idle(r), r, *r.VersusIdle, direction)
		}
	}
	return inconclusive("needs the loads idle and processes")
}

// parallelismRaises compares the lowest and highest GOMAXPROCS of the first load.
func (c claimTest) parallelismRaises() Judgement {
	low := c.results[0]
	for _, high := range slices.Backward(c.results) {
		if high.Load == low.Load && high.GOMAXPROCS > low.GOMAXPROCS {
			comparison := stats.Compare(low.Estimate, high.Estimate)
			comparison.P = min(1, comparison.P*float64(len(c.results)-1)) // Bonferroni, over all the pairs with low
			return c.directed(low, high, comparison, +1)
		}
	}
	return inconclusive("needs two values of GOMAXPROCS")
}

func (c claimTest) directed(from, to *Result, comparison stats.Comparison, direction float64) Judgement {
	j := Judgement{
		Evidence:   fmt.Sprintf("%s (%s) to %s (%s)", stats.Percent(from.Rate), from.Condition, stats.Percent(to.Rate), to.Condition),
		Statistics: fmt.Sprintf("h = %.2f, %s", comparison.CohensH, stats.PValue(comparison.P)),
	}
	isAsExpected := comparison.Difference*direction > 0
	switch {
	case isAsExpected && comparison.P < stats.Alpha:
		j.Verdict = Confirmed
	case !isAsExpected && comparison.P < c.contradictionLevel:
		j.Verdict = Contradicted
	default:
		j.Verdict, j.Evidence = Inconclusive, j.Evidence+MoreTrials(from, to)
	}
	return j
}

// MoreTrials says how many trials would settle an unclear difference, if more would.
func MoreTrials(a, b *Result) string {
	if a.Rate == b.Rate {
		return ""
	}
	needed := stats.TrialsToSettle(a.Estimate, b.Estimate)
	if needed <= a.Trials || needed > MaxTrials {
		return ""
	}
	return fmt.Sprintf("; a difference this size needs about %d trials", needed)
}

func (c claimTest) loadIsIrrelevant() Judgement {
	widest := -1.0
	for _, r := range c.results {
		versus := r.VersusIdle
		if versus == nil {
			continue
		}
		if versus.P < c.contradictionLevel {
			return Judgement{Contradicted, fmt.Sprintf("%+.1f points (%s)", 100*versus.Difference, r.Condition), stats.PValue(versus.P)}
		}
		widest = max(widest, -versus.Low, versus.High)
	}
	evidence := fmt.Sprintf("any difference from idle is within %.0f points", math.Ceil(100*widest))
	switch {
	case widest < 0:
		return inconclusive("needs idle and another load")
	case widest > negligible:
		return inconclusive(evidence)
	default:
		return Judgement{Verdict: Confirmed, Evidence: evidence}
	}
}

func (c claimTest) sameEverywhere() Judgement {
	if len(c.results) < 2 {
		return inconclusive("needs two conditions")
	}
	failuresInRound := map[int]int{}
	for _, r := range c.results {
		for _, b := range r.Series {
			if before, seen := failuresInRound[b.Round]; seen && before != b.Failures {
				evidence := fmt.Sprintf("block %d had %d failures, and %d under %s", b.Round+1, before, b.Failures, r.Condition)
				return Judgement{Verdict: Contradicted, Evidence: evidence}
			}
			failuresInRound[b.Round] = b.Failures
		}
	}
	return Judgement{Verdict: Confirmed, Evidence: fmt.Sprintf("every block agrees in %d conditions", len(c.results))}
}

func (c claimTest) matchesExact() Judgement {
	r := AtHighestGOMAXPROCS(c.results)[0]
	exact := c.experiment.Subject.Exact[r.Variant]
	if exact.Total == 0 {
		return inconclusive("the experiment gives no exact rate")
	}
	j := inconclusive(fmt.Sprintf("a trial fails in %d of the %d ways that it can go, %s; measured %s (%s; %s)",
		exact.Failing, exact.Total, stats.Percent(exact.Rate()), stats.Percent(r.Rate), r.Interval, r.Condition))
	switch {
	case !r.IntervalAt(c.contradictionLevel).Contains(exact.Rate()):
		j.Verdict = Contradicted
	case !r.Contains(exact.Rate()):
		j.Evidence += "; a 95% interval misses up to one time in twenty"
	case max(r.High-exact.Rate(), exact.Rate()-r.Low) <= negligible:
		j.Verdict = Confirmed
	}
	return j
}

func (c claimTest) endsIn() Judgement {
	asExpected, trials := 0, 0
	for _, row := range c.experiment.Observed(c.Variant) {
		trials += row.Trials
		if row.Result() == c.Result {
			asExpected += row.Trials
		}
	}
	j := inconclusive(fmt.Sprintf("%q in %d/%d", c.Result, asExpected, trials))
	if asExpected < trials {
		j.Verdict = Contradicted
	} else if trials > 0 {
		j.Verdict = Confirmed
	}
	return j
}
