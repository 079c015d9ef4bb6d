package lab

import (
	"maps"
	"math"
	"slices"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/loadgen"
	"github.com/flakelab/flakelab/stats"
)

// Summary is all that a report says about one run.
type Summary struct {
	About
	// Complete is set if every planned trial ran, with no harness error.
	Complete    bool         `json:"complete"`
	CutOff      bool         `json:"cut_off,omitempty"`
	Seconds     float64      `json:"seconds"`
	Cells       []*Result    `json:"cells"`
	Experiments []Experiment `json:"experiments"`
	Loads       []Delivered  `json:"loads"`
}

// Result is what one cell came to.
type Result struct {
	Label string `json:"label,omitempty"`
	Cell
	stats.Estimate
	Seconds   float64    `json:"seconds"`
	Sweep     bool       `json:"sweep,omitempty"`
	Timeouts  int        `json:"timeouts,omitempty"`
	Disturbed int        `json:"disturbed_blocks,omitempty"`
	Faults    []string   `json:"harness_errors,omitempty"`
	Durations *Durations `json:"durations_ms,omitempty"`
	Funnel    *Funnel    `json:"retries,omitempty"`
	// VersusIdle compares a loaded cell with the idle one at the same
	// GOMAXPROCS. Its p-value is corrected for the variant's other comparisons.
	VersusIdle *stats.Comparison `json:"versus_idle,omitempty"`

	Series  []Block  `json:"-"` // in time order, without harness errors
	Samples []string `json:"-"`
}

// Durations summarises how long trials took, in milliseconds.
type Durations struct {
	Median float64   `json:"median"`
	P99    float64   `json:"p99"`
	Max    float64   `json:"max"`
	Sorted []float64 `json:"-"`
}

// Funnel counts runs that passed at attempt 1, 2 and so on, and last those that
// never did.
type Funnel struct {
	Observed []int `json:"observed"`
	// Independent is what independent attempts at the first one's rate predict.
	Independent []float64 `json:"independent"`
	// Of the runs whose first attempt failed, Hidden ended green.
	FirstFailed int `json:"first_failed"`
	Hidden      int `json:"hidden"`
}

// Experiment is what one experiment came to.
type Experiment struct {
	Name     string    `json:"name"`
	Findings []Finding `json:"expectations"`
	Lines    []Line    `json:"log_lines,omitempty"`
	// Exact repeats the subject's, for scripts.
	Exact   map[spec.Variant]spec.Fraction `json:"exact,omitempty"`
	Subject Subject                        `json:"-"`
	Results []*Result                      `json:"-"`
}

// Line is a log line, and the number of a variant's trials that had it.
type Line struct {
	Variant spec.Variant `json:"variant"`
	Text    string       `json:"text"`
	Passing int          `json:"passing"`
	Failing int          `json:"failing"`
}

// Delivered is the load that the blocks under one load really met.
type Delivered struct {
	Load  loadgen.Load `json:"load"`
	Level int          `json:"level"`
	// BusyCPUs and OthersCPUs are mean numbers of CPUs in use.
	BusyCPUs             float64 `json:"busy_cpus"`
	OthersCPUs           float64 `json:"others_cpus"`
	PreemptionsPerSecond float64 `json:"preemptions_per_second"`
}

// Summarise computes a summary from a record alone.
func Summarise(record *Record) *Summary {
	s := &Summary{About: record.About, Complete: true, CutOff: record.CutOff, Cells: []*Result{}, Loads: delivered(record)}
	blocks := map[Cell][]Block{}
	for _, b := range record.Blocks {
		blocks[b.Cell] = append(blocks[b.Cell], b)
		s.Seconds = b.At
	}
	disturbed := disturbedBlocks(record)
	for _, subject := range record.Subjects {
		e := Experiment{Name: subject.Name, Subject: subject, Exact: subject.Exact}
		for _, planned := range record.Cells {
			if planned.Experiment != subject.Name {
				continue
			}
			r := summariseCell(planned, blocks[planned.Cell], subject.Attempts)
			r.Label, r.Disturbed = record.Label, disturbed[r.Cell]
			s.Complete = s.Complete && r.Trials+r.Timeouts == planned.Trials
			if len(blocks[planned.Cell]) > 0 {
				e.Results = append(e.Results, r)
			}
		}
		if len(e.Results) > 0 {
			e.compareWithIdle()
			e.Findings, e.Lines = e.testClaims(), e.tallyLines()
			s.Experiments, s.Cells = append(s.Experiments, e), append(s.Cells, e.Results...)
		}
	}
	return s
}

func summariseCell(planned PlannedCell, blocks []Block, attempts int) *Result {
	r := &Result{Cell: planned.Cell, Sweep: planned.Sweep}
	var counts []stats.Block
	var millis []float64
	for _, b := range blocks {
		if b.Fault != "" {
			r.Faults = append(r.Faults, b.Fault)
			continue
		}
		r.Series, r.Samples = append(r.Series, b), append(r.Samples, b.Samples...)
		r.Seconds += b.Seconds
		r.Timeouts += b.Timeouts
		counts = append(counts, stats.Block{Failures: b.Failures, Trials: b.Trials})
		for _, micros := range b.Micros {
			millis = append(millis, float64(micros)/1000)
		}
	}
	r.Estimate = stats.FromBlocks(counts)
	r.Seconds = math.Round(r.Seconds*1e6) / 1e6
	if len(millis) > 0 {
		slices.Sort(millis)
		rank := func(percent int) float64 { return millis[(len(millis)*percent+99)/100-1] }
		r.Durations = &Durations{rank(50), rank(99), rank(100), millis}
	}
	if slices.ContainsFunc(r.Series, func(b Block) bool { return b.Trials > 0 && b.PassedAt != nil }) {
		r.Funnel = funnel(r, min(max(attempts, 1), 100))
	}
	return r
}

func funnel(r *Result, attempts int) *Funnel {
	f := &Funnel{Observed: make([]int, attempts+1)}
	for _, b := range r.Series {
		for i, passed := range b.PassedAt[:min(attempts, len(b.PassedAt))] {
			f.Observed[i] += passed
		}
	}
	f.Observed[attempts] = r.Failures
	f.FirstFailed = r.Trials - f.Observed[0]
	f.Hidden = f.FirstFailed - r.Failures
	rate, left := float64(f.FirstFailed)/float64(r.Trials), float64(r.Trials)
	for range attempts {
		f.Independent = append(f.Independent, left*(1-rate))
		left *= rate
	}
	f.Independent = append(f.Independent, left)
	return f
}

// Of returns the results of one variant, without those made only for a sweep.
func (e Experiment) Of(variant spec.Variant) []*Result {
	return slices.DeleteFunc(slices.Clone(e.Results), func(r *Result) bool {
		return r.Variant != variant || r.Sweep || r.Trials == 0
	})
}

// Variants returns the variants that have results.
func (e Experiment) Variants() (variants []spec.Variant) {
	for _, r := range e.Results {
		if !slices.Contains(variants, r.Variant) {
			variants = append(variants, r.Variant)
		}
	}
	return variants
}

// Idle returns the idle result that a loaded one is compared with, or nil.
func (e Experiment) Idle(loaded *Result) *Result {
	for _, r := range e.Of(loaded.Variant) {
		if r != loaded && r.Load.Kind == loadgen.Idle && r.GOMAXPROCS == loaded.GOMAXPROCS {
			return r
		}
	}
	return nil
}

func (e Experiment) compareWithIdle() {
	for _, variant := range e.Variants() {
		var family []*stats.Comparison
		var ps []float64
		for _, r := range e.Of(variant) {
			if idle := e.Idle(r); idle != nil {
				r.VersusIdle = new(stats.Compare(idle.Estimate, r.Estimate))
				family, ps = append(family, r.VersusIdle), append(ps, r.VersusIdle.P)
			}
		}
		for i, p := range stats.Holm(ps) {
			family[i].P = p
		}
	}
}

func (e Experiment) tallyLines() (lines []Line) {
	for _, variant := range e.Variants() {
		totals := map[string][2]int{}
		for _, r := range e.Of(variant) {
			for _, b := range r.Series {
				for text, n := range b.Lines {
					totals[text] = [2]int{totals[text][0] + n[0], totals[text][1] + n[1]}
				}
			}
		}
		for _, text := range slices.Sorted(maps.Keys(totals)) {
			lines = append(lines, Line{variant, text, totals[text][0], totals[text][1]})
		}
	}
	return lines
}
