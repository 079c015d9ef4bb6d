package search

import (
	"cmp"
	"slices"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
)

// rank puts the likeliest findings first, and shows each fault once.
func rank(findings []*diagnose.Finding) []*diagnose.Finding {
	findings = withoutTwins(findings)
	slices.SortStableFunc(findings, compareLikelihood)
	ranked := []*diagnose.Finding{}
	for _, f := range findings {
		f.Also = nil
		if first := slices.IndexFunc(ranked, func(shown *diagnose.Finding) bool { return isSameFault(shown, f) }); first >= 0 {
			ranked[first].Also = append(ranked[first].Also, f)
		} else {
			ranked = append(ranked, f)
		}
	}
	return ranked
}

// withoutTwins keeps one finding for each failure, if possible one with a cause. A hang
// that ends in the test's own time-out can have been looked into both ways.
func withoutTwins(findings []*diagnose.Finding) (kept []*diagnose.Finding) {
	for _, f := range findings {
		twin := slices.IndexFunc(kept, func(other *diagnose.Finding) bool {
			return other.Package == f.Package && other.Failed.Signature == f.Failed.Signature
		})
		if twin < 0 {
			kept = append(kept, f)
			continue
		}
		foundAfter := min(f.FoundAfter, kept[twin].FoundAfter)
		if kept[twin].Cause == diagnose.Unknown || f.Cause != diagnose.Unknown && compareLikelihood(f, kept[twin]) < 0 {
			kept[twin] = f
		}
		kept[twin].FoundAfter = foundAfter
	}
	return kept
}

var risks = []diagnose.Risk{diagnose.Seen, diagnose.Likely, diagnose.Remote}

// compareLikelihood puts what is excused last. It goes by risk, then by rate, then by margin. What needs -count
// comes late in its class, since few jobs repeat a test in one process, and what has no
// cause comes last.
func compareLikelihood(a, b *diagnose.Finding) int {
	lateness := func(f *diagnose.Finding) int {
		return slices.Index([]diagnose.Cause{diagnose.Repeat, diagnose.Unknown}, f.Cause)
	}
	return cmp.Or(
		cmp.Compare(a.Excuse, b.Excuse),
		slices.Index(risks, a.Risk)-slices.Index(risks, b.Risk),
		lateness(a)-lateness(b),
		cmp.Compare(unheldRate(b), unheldRate(a)),
		cmp.Compare(a.Margin, b.Margin),
	)
}

// unheldRate is how often a test failed when no goroutine was held.
func unheldRate(f *diagnose.Finding) float64 {
	if f.ToSave.Stalls != nil || f.ToSave.Repeats > 1 || f.ToSave.NeedsControl() {
		return f.Without.Rate()
	}
	return f.With.Rate()
}

// isSameFault reports whether the findings of two tests blame the same thing.
func isSameFault(a, b *diagnose.Finding) bool {
	if a.Cause != b.Cause || a.Excuse != b.Excuse || a.Package == b.Package && a.Name() == b.Name() {
		return false
	}
	switch {
	case a.Cause == diagnose.Order:
		return a.Package == b.Package && slices.Equal(a.Related, b.Related)
	case a.Cause == diagnose.DataRace:
		return a.Where == b.Where && a.Failed.Detail == b.Failed.Detail
	case a.ToSave.Stalls != nil && a.Cause != diagnose.Unknown || a.ToSave.Choices != nil:
		return a.Where == b.Where
	default:
		sameWords := a.Test == b.Test || a.Failed.Message == b.Failed.Message
		return a.Where == b.Where && a.Failed.Detail == b.Failed.Detail && sameWords && slices.Equal(a.Needs, b.Needs)
	}
}
