package view

import (
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gate"
	"github.com/flakelab/flakelab/internal/hunt"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/report/render"
)

// Hunted is the hunt of a job's flakes. Its zero value is for a job without one.
type Hunted struct {
	*hunt.Reproduction
	GoFlags []string
}

// in returns the failures that were sought in a test or its subtests.
func (h Hunted) in(t *gate.Test) []*hunt.Sought {
	if h.Reproduction == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(h.Logged), func(s *hunt.Sought) bool {
		return s.Package != t.Package || !trial.Within(s.Test, t.Test)
	})
}

func (h Hunted) parts(t *gate.Test) (parts []render.Part) {
	for _, s := range h.in(t) {
		part := render.Part{Heading: "The hunt", Text: verdictOn(s), List: otherFailures(s)}
		if f := s.Finding; f != nil {
			part.List = slices.Concat([]render.Item{{Tag: "cause", Text: string(f.Cause)}}, findingFacts(f, h.Result, h.GoFlags), part.List)
		}
		parts = append(parts, part)
	}
	return parts
}

func (h Hunted) inBrief(t *gate.Test) string {
	var lines []string
	for _, s := range h.in(t) {
		lines = append(lines, verdictOn(s))
		if f := s.Finding; f != nil {
			lines = append(lines, "Cause: "+string(f.Cause)+", at "+f.Where+".", inBrief(f, h.Result, h.GoFlags))
		}
	}
	return strings.Join(lines, "\n")
}
