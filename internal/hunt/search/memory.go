package search

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Memory is how far the search of one package has come. It holds only for the same code.
type Memory struct {
	Tests    map[string]TestMemory
	Findings []*diagnose.Finding
}

// TestMemory is how far the search of a test that has run has come.
type TestMemory struct {
	// IsFinished is set if its state was found or searched. Until then Done has its marks.
	IsFinished  bool        `json:"finished,omitempty"`
	Done        []mark      `json:"done,omitempty"`
	Undisturbed trial.Count `json:"undisturbed"`
	Points      int         `json:"points"`
	Quirks      pool.Quirk  `json:"quirks,omitempty"`
}

// A mark stands for one try of a first turn. Unlike the key of a plan, it is the same in
// every search: it holds no measured time and no number of a point.
type mark uint64

func markOf(parts ...any) mark {
	hash := fnv.New64a()
	fmt.Fprint(hash, parts...)
	return mark(hash.Sum64())
}

// marksOf has one for each stall of a pack, since packs are put together at random.
func (s *scheduler) marksOf(a *account, plan trial.Plan) (marks []mark) {
	if a.Scope == EachBatch {
		return []mark{markOf(a.Name, plan.Setting)}
	}
	points := s.Points()
	placeOf := func(point int) string {
		if point == inject.NoPoint {
			return ""
		}
		p := points.At(point)
		return fmt.Sprint(p.Function, p.Line, p.Statement)
	}
	shared := []any{a.Name, plan.Tests, plan.Setting, plan.Clock.Time.Format(time.Stamp), len(plan.Holds) > 1}
	if plan.Clock.IsSet() {
		shared = append(shared, placeOf(plan.Clock.Point))
	}
	for _, c := range plan.Choices {
		shared = append(shared, c.Kind, c.Value)
	}
	var holds []any
	for _, h := range plan.Holds {
		holds = append(holds, fmt.Sprint(placeOf(h.Point), placeOf(h.Until), h.First, h.Last, h.For >= s.options.MaxStall))
	}
	if !isPack(plan) {
		return []mark{markOf(shared, holds)}
	}
	for _, hold := range holds {
		marks = append(marks, markOf(shared, hold))
	}
	return marks
}

func (s *scheduler) markDone(l *lane, plan trial.Plan) {
	if s.options.Memory == nil {
		return
	}
	marks := s.marksOf(l.account, plan)
	for _, t := range l.tests {
		if plan.Runs(t.name) {
			for _, m := range marks {
				t.done[m] = true
			}
		}
	}
}

func (s *scheduler) isDone(l *lane, plan trial.Plan) bool {
	marks := s.marksOf(l.account, plan)
	isOwed := func(t *test) bool {
		return !t.wasSearched && slices.ContainsFunc(marks, func(m mark) bool { return !t.done[m] })
	}
	return !slices.ContainsFunc(l.tests, isOwed)
}

// recall starts where earlier searches have ended. A test that always failed starts again,
// since it may have lacked something outside the code.
func (s *scheduler) recall(m *Memory) {
	if m == nil {
		return
	}
	for _, f := range m.Findings {
		if t := s.survey.named[f.Test]; t != nil && f.Cause != diagnose.Always {
			f.Excuse, f.ExcuseDetail = "", ""
			t.earlier = append(t.earlier, f)
		}
	}
	for _, t := range s.survey.tests {
		known, hasRun := m.Tests[t.name]
		if !hasRun {
			continue
		}
		s.isResumed = true
		s.AddQuirk(t.name, known.Quirks)
		t.quirks, t.undisturbed, t.pointsReached, t.hasPassed = known.Quirks, known.Undisturbed, known.Points, true
		t.isFound = s.cases.isExplained(t.name)
		for _, done := range known.Done {
			t.done[done] = true
		}
		if known.IsFinished {
			t.stage, t.wasSearched = resting, true
		}
	}
	s.needsNoMoreTime = s.isResumed && !slices.ContainsFunc(s.survey.tests, func(t *test) bool { return t.stage != resting || !t.isFound })
}

// wasExplained reports whether an earlier search has found the cause of a failure. A remote
// one may yet come with a narrower margin.
func (t *test) wasExplained(f trial.Failure) bool {
	return slices.ContainsFunc(t.earlier, func(earlier *diagnose.Finding) bool {
		return earlier.Failed.Signature == f.Signature && earlier.Cause != diagnose.Unknown && earlier.Risk != diagnose.Remote
	})
}

// remember adds this search to Options.Memory. Tests that were not selected keep their part.
func (s *scheduler) remember() {
	if s.options.Memory == nil {
		return
	}
	m := s.options.Memory[s.ImportPath]
	if m == nil {
		m = &Memory{Tests: map[string]TestMemory{}}
		s.options.Memory[s.ImportPath] = m
	}
	m.Findings = slices.DeleteFunc(m.Findings, func(f *diagnose.Finding) bool { return s.survey.named[f.Test] != nil })
	for _, name := range s.Elsewhere {
		m.Findings = append(m.Findings, withoutTwins(s.cases.findingsOf(name))...)
	}
	for _, t := range s.survey.tests {
		findings := withoutTwins(s.cases.findingsOf(t.name))
		m.Findings = append(m.Findings, findings...)
		isBroken := slices.ContainsFunc(findings, func(f *diagnose.Finding) bool { return f.Cause == diagnose.Always })
		if isBroken || !t.hasPassed {
			delete(m.Tests, t.name)
			continue
		}
		// An urgent finding can end the search of a test before its first turns do.
		state := s.coverageOf(t).State
		known := TestMemory{Undisturbed: t.undisturbed, Points: t.pointsReached, Quirks: s.Quirks(t.name)}
		known.IsFinished = state == Searched || state == Found && s.survey.hasHadFirstTurns(t, false)
		if !known.IsFinished {
			known.Done = slices.Sorted(maps.Keys(t.done))
		}
		m.Tests[t.name] = known
	}
}
