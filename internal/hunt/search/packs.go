package search

import (
	"slices"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// A pack is a plan with stalls that are independent tries, made in one run. Two holds are
// never one: they belong together.
func isPack(plan trial.Plan) bool { return len(plan.Holds) > 2 }

// unpack runs the halves of a pack that has failed, and so on down to single stalls. That
// finds the one that matters, and gives the others the try that the failure cut short.
// A failure that no part shows again is handed over as it is.
func (s *scheduler) unpack(from *lane, pack trial.Outcome) {
	var parts []trial.Plan
	size := (len(pack.Plan.Holds) + 1) / 2
	if size <= 4 {
		size = 1
	}
	for holds := range slices.Chunk(pack.Plan.Holds, size) {
		parts = append(parts, pack.Plan.With(func(p *trial.Plan) { p.Holds, p.Limit = holds, 0 }))
	}
	l := from.account.addLane(from.tests, parts...)
	l.isExact, l.isUrgent = true, true
	left := len(parts)
	l.then = func(part trial.Outcome) {
		pack.Failures = slices.DeleteFunc(slices.Clone(pack.Failures), func(f trial.Failure) bool {
			_, isShownAgain := part.Find(f.Signature)
			return isShownAgain
		})
		s.observe(l, part)
		if left--; left == 0 {
			s.cases.observe(pack)
		}
	}
}

// observe hands the failures of a lane's run to their diagnoses.
func (s *scheduler) observe(l *lane, o trial.Outcome) {
	if isPack(o.Plan) && len(o.Failures) > 0 {
		s.unpack(l, o)
	} else {
		s.cases.observe(o)
	}
}
