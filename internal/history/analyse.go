package history

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/stats"
)

// Result is what a set of reports shows.
type Result struct {
	Format int `json:"format"`
	Runs   int `json:"runs"`
	// Tests is ranked by the red builds that each caused.
	Tests []*Test `json:"tests"`
	// RedFromFlakes is the chance that a flaky test ends a build red, and
	// FlakeInBuild that one fails at all. Both take tests to fail independently.
	RedFromFlakes  float64        `json:"red_from_flakes"`
	FlakeInBuild   float64        `json:"flake_in_build"`
	FailedPackages map[string]int `json:"failed_packages,omitempty"` // runs in which each failed outside any test
	Cached         int            `json:"cached_results,omitempty"`
	Ignored        int            `json:"other_files,omitempty"`
	Notes          []string       `json:"notes,omitempty"`
	CutOff         []string       `json:"cut_off,omitempty"`
	Unreadable     []string       `json:"unreadable,omitempty"`
}

// Err names the files that could not be read, if there are any.
func (r *Result) Err() error {
	if r.Unreadable == nil {
		return nil
	}
	return errors.New("cannot read " + strings.Join(r.Unreadable, "\ncannot read "))
}

// Pattern is the shape of a test's failures over time.
type Pattern string

// The patterns, from the least to the most urgent.
const (
	Fixed  Pattern = "broken, then fixed"
	Flaky  Pattern = "flaky"
	Broken Pattern = "broken" // it has failed in every run since it last passed
	Always Pattern = "always failing"
)

// Test is one test's history.
type Test struct {
	Package  string `json:"package"`
	Test     string `json:"test"`
	Verdict  string `json:"verdict"`
	Attempts int    `json:"attempts"`
	Failures int    `json:"failures"`
	// Timeline has a mark for each run, or for a stretch of runs its worst.
	Timeline string `json:"timeline"`
	*Trouble
}

// Trouble is known only of a test that has failed.
type Trouble struct {
	Pattern Pattern `json:"pattern"`
	// Job is set if the pattern is that of one matrix job among several.
	Job string `json:"job,omitempty"`
	// Red counts the runs that it ended red, and Retried those in which it also
	// passed. Failures that only pass a subtest's on are in neither.
	Red     int `json:"red_builds"`
	Retried int `json:"passed_on_retry"`
	// Rate is per attempt. A flaky test's leaves out stretches when it was broken.
	Rate float64 `json:"rate"`
	stats.Interval
	Trend      string      `json:"trend,omitempty"`   // worse or better
	Suggest    string      `json:"suggest,omitempty"` // quarantine or release
	CleanSince int         `json:"passes_since_last_failure"`
	Signatures []Signature `json:"signatures"`

	redChance, failChance float64
}

// Signature is a kind of failure, and the number of runs that had it.
type Signature struct {
	Text string `json:"text"`
	Runs int    `json:"runs"`
}

func (o observation) red() bool { return o.failures > 0 && o.passes == 0 }

func (c *collector) analyse() {
	place := c.chronology()
	c.assignJobs()
	r, green, clean := c.result, 1.0, 1.0
	r.Runs = len(c.runs)
	for test, seen := range c.tests {
		delete(c.tests, test)
		seen = c.withSilentPasses(test, seen)
		slices.SortFunc(seen, func(a, b observation) int { return place[a.run] - place[b.run] })
		r.Tests = append(r.Tests, c.summarise(test, seen))
	}
	slices.SortFunc(r.Tests, func(a, b *Test) int {
		x, y := cmp.Or(a.Trouble, &Trouble{Red: -1}), cmp.Or(b.Trouble, &Trouble{Red: -1})
		return cmp.Or(y.Red-x.Red, y.Retried-x.Retried, cmp.Compare(a.Package, b.Package), cmp.Compare(a.Test, b.Test))
	})
	for _, t := range r.Tests {
		if t.Trouble != nil {
			green, clean = green*(1-t.redChance), clean*(1-t.failChance)
		}
	}
	r.RedFromFlakes, r.FlakeInBuild = 1-green, 1-clean
}

// withSilentPasses completes the case that flakelab and gotestsum write for a
// failure of the package, and leave out when there is none.
func (c *collector) withSilentPasses(test id, seen []observation) []observation {
	if test.name != "(package)" && test.name != "TestMain" {
		return seen
	}
	written := len(seen)
	for _, run := range c.packages[test.pkg].runs {
		if _, found := slices.BinarySearchFunc(seen[:written], run, func(o observation, run int32) int { return int(o.run - run) }); !found {
			seen = append(seen, observation{run: run, passes: 1})
		}
	}
	return seen
}

func (c *collector) summarise(test id, seen []observation) *Test {
	t := &Test{Package: test.pkg, Test: test.name, Verdict: "passed", Timeline: timeline(seen)}
	quarantined := seen[len(seen)-1].quarantined
	seen = slices.DeleteFunc(seen, func(o observation) bool { return o.passes+o.failures == 0 })
	total := sum(seen)
	t.Attempts, t.Failures = total.Trials, total.Failures
	if t.Failures > 0 {
		t.Trouble = c.trouble(seen)
		t.Verdict = map[Pattern]string{Fixed: "passed", Flaky: "flaky", Broken: "failed", Always: "failed"}[t.Pattern]
		if quarantined && t.Suggest != "release" {
			t.Suggest, t.redChance, t.failChance = "", 0, 0
		}
	}
	if t.Attempts == 0 && quarantined {
		t.Verdict = "quarantined"
	} else if t.Attempts == 0 {
		t.Verdict = "skipped"
	}
	return t
}

func (o observation) block() stats.Block {
	return stats.Block{Failures: int(o.failures), Trials: int(o.passes + o.failures)}
}

func sum(seen []observation) (total stats.Block) {
	for _, o := range seen {
		total.Failures, total.Trials = total.Failures+o.block().Failures, total.Trials+o.block().Trials
	}
	return total
}

func (c *collector) trouble(seen []observation) *Trouble {
	t := &Trouble{Signatures: c.signaturesOf(seen)}
	byJob := map[string][]observation{}
	for _, o := range seen {
		job := c.runs[o.run].job
		byJob[job] = append(byJob[job], o)
		if (o.red() || o.failedJob) && !o.inherited {
			t.Red++
		} else if o.failures > 0 && !o.inherited {
			t.Retried++
		}
	}
	// "Always fails on Windows" is no flake, so each job is judged apart.
	urgency := []Pattern{Fixed, Flaky, Broken, Always}
	inBreakage := map[int32]bool{}
	for _, job := range slices.Sorted(maps.Keys(byJob)) {
		if pattern := classify(byJob[job], inBreakage); slices.Index(urgency, pattern) > slices.Index(urgency, t.Pattern) {
			t.Pattern, t.Job = pattern, job
		}
	}
	if len(byJob) == 1 || t.Pattern == Flaky {
		t.Job = ""
	}
	if t.Pattern == Flaky {
		seen = slices.DeleteFunc(seen, func(o observation) bool { return inBreakage[o.run] })
		t.judgeFlake(seen)
	}
	blocks := make([]stats.Block, len(seen))
	for i, o := range seen {
		blocks[i] = o.block()
	}
	e := stats.FromBlocks(blocks)
	t.Rate, t.Interval = e.Rate, e.Interval
	return t
}

// classify names the pattern of one job's runs, and marks the streaks of red
// that are too long to be a flake's bad luck.
func classify(seen []observation, inBreakage map[int32]bool) Pattern {
	type streak struct{ start, length int }
	var streaks []streak
	failing := 0
	for i, o := range seen {
		if o.failures > 0 {
			failing++
		}
		if o.red() && i > 0 && seen[i-1].red() {
			streaks[len(streaks)-1].length++
		} else if o.red() {
			streaks = append(streaks, streak{i, 1})
		}
	}
	if failing == 0 {
		return ""
	}
	slices.SortStableFunc(streaks, func(a, b streak) int { return b.length - a.length })
	runs := len(seen)
	for _, s := range streaks {
		// How many such streaks would the other runs' failure rate give?
		rest := (float64(failing-s.length) + 0.5) / float64(runs-s.length+1)
		byChance := float64(runs) * math.Pow(rest, float64(s.length))
		// A first failure in the latest run has not yet had the chance to pass.
		only := failing == s.length && (s.length > 1 || s.start+1 == len(seen))
		if !only && (s.length < 2 || byChance >= stats.Alpha) {
			break
		}
		for _, o := range seen[s.start : s.start+s.length] {
			inBreakage[o.run] = true
		}
		failing, runs = failing-s.length, runs-s.length
	}
	switch {
	case runs == 0:
		return Always
	case inBreakage[seen[len(seen)-1].run]:
		return Broken
	case failing > 0:
		return Flaky
	default:
		return Fixed
	}
}

func (t *Trouble) judgeFlake(seen []observation) {
	earlier, later := sum(seen[:len(seen)/2]), sum(seen[len(seen)/2:])
	if stats.Fisher(earlier, later) < stats.Alpha/2 {
		t.Trend = "worse"
	} else if stats.Fisher(later, earlier) < stats.Alpha/2 {
		t.Trend = "better"
	}
	var last, red, failing int
	for i, o := range seen {
		if o.failures > 0 {
			last = i
		}
		if o.failures > 0 && !o.inherited {
			if failing++; o.red() || o.failedJob {
				red++
			}
		}
	}
	// The old rate stops short of the last failure, which would bias it upward.
	before, since := sum(seen[:last]), sum(seen[last+1:])
	t.CleanSince = since.Trials
	if failing > 0 && stats.Fisher(since, before) < stats.Alpha {
		t.Suggest = "release"
		return
	}
	if failing > 1 {
		t.Suggest = "quarantine"
	}
	t.redChance, t.failChance = float64(red)/float64(len(seen)), float64(failing)/float64(len(seen))
}

func (c *collector) signaturesOf(seen []observation) (all []Signature) {
	runs := map[int32]int{}
	for _, o := range seen {
		if o.failures > 0 {
			runs[o.signature]++
		}
	}
	for i, n := range runs {
		all = append(all, Signature{cmp.Or(c.signatures[i], "(no message)"), n})
	}
	slices.SortFunc(all, func(a, b Signature) int { return cmp.Or(b.Runs-a.Runs, cmp.Compare(a.Text, b.Text)) })
	return all
}

// Marks are a timeline's characters: not run, passed, passed on retry, failed.
const Marks = "_.~X"

func timeline(seen []observation) string {
	const width = 60
	worst := make([]int, min(len(seen), width))
	for i, o := range seen {
		mark := int(min(1, o.passes))
		if o.failures > 0 {
			mark = 3 - mark
		}
		at := i * len(worst) / len(seen)
		worst[at] = max(worst[at], mark)
	}
	var line strings.Builder
	for _, mark := range worst {
		line.WriteByte(Marks[mark])
	}
	return line.String()
}
