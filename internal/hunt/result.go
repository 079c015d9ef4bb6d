package hunt

import (
	"cmp"
	"errors"
	"slices"

	"github.com/flakelab/flakelab/internal/signature"
	"github.com/flakelab/flakelab/stats"
)

// Result is what a hunt found and what it tried.
type Result struct {
	Format   int        `json:"format"`
	Findings []*Finding `json:"findings"`
	Notes    []string   `json:"notes,omitempty"`
	Tried    []Tried    `json:"tried"`
	// Unexplained counts the tests that ran and have no finding. Each passed at
	// least CleanRuns undisturbed runs, which puts its rate below High.
	Unexplained  int      `json:"tests_without_finding"`
	CleanRuns    int      `json:"clean_runs"`
	High         float64  `json:"high"`
	Points       int      `json:"points_reached"`
	Swept        bool     `json:"likeliest_delays_tried"`
	MaxStall     Duration `json:"max_stall"`
	Seed         uint64   `json:"seed"`
	BuildSeconds float64  `json:"build_seconds"`
	Seconds      float64  `json:"seconds"`
}

// Tried is the number of runs under one kind of condition.
type Tried struct {
	What string `json:"what"`
	Runs int    `json:"runs"`
}

// addTo saves the findings' recipes and adds this package to the result.
func (h *hunter) addTo(r *Result) (err error) {
	found := map[string]bool{}
	if s := h.unattributed; s != nil && !h.hasFinding() {
		s.solo, h.sightings = true, append(h.sightings, s)
	}
	for _, s := range h.sightings {
		if s.finding == nil && !s.ignored {
			h.leftOver(s)
		}
		if s.finding != nil {
			found[s.test] = true
			r.Findings = append(r.Findings, s.finding)
			err = errors.Join(err, s.finding.save(h.Out, s.signature(s.suspect.harmless)))
		}
	}
	for _, name := range h.selected {
		t := h.suspects[name]
		if clean := t.plain.Trials - t.plain.Failures; !found[name] && clean > 0 {
			if r.Unexplained++; r.Unexplained == 1 || clean < r.CleanRuns {
				r.CleanRuns = clean
			}
			r.High = max(r.High, stats.UpperBound(t.plain.Failures, t.plain.Trials))
			r.Points += len(t.reached)
			r.Swept = r.Swept && (t.sweep != nil && t.sweep.coreDone() || h.swept(t))
		}
	}
	for _, a := range h.arms {
		i := slices.IndexFunc(r.Tried, func(t Tried) bool { return t.What == a.name })
		if i < 0 {
			i, r.Tried = len(r.Tried), append(r.Tried, Tried{What: a.name})
		}
		r.Tried[i].Runs += a.runs
	}
	slices.SortFunc(r.Tried, func(a, b Tried) int { return cmp.Or(b.Runs-a.Runs, cmp.Compare(a.What, b.What)) })
	r.Notes = append(r.Notes, h.notes...)
	return err
}

// leftOver accounts for a failure that no inquiry has explained. None is dropped
// in silence, unless it is a slip on the way to one that was.
func (h *hunter) leftOver(s *sighting) {
	switch {
	case h.Match != nil && !h.Match.MatchString(s.text):
	case s.suspect.settled && s.first.disturbed():
	case !s.suspect.settled && (s.solo || !s.suspect.serial && s.times < 4):
		q := &inquiry{hunter: h, s: s}
		s.finding = q.finding(Unknown, s.first, evidence{failure: s.failure})
	case s.suspect.settled:
		h.note("%s also failed in another way: %s", s.test, signature.Of(s.text))
	default:
		h.note("%s failed %d times beside other copies and never on its own, which is not held against it. Copies may share a port or a file. It said: %s",
			s.test, s.times, signature.Of(s.text))
	}
}
