package verify

import (
	"context"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/recipe"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Replayed is the result of running a recipe.
type Replayed struct {
	Format    int    `json:"format"`
	Package   string `json:"package"`
	Test      string `json:"test"`
	Condition string `json:"condition"`
	// Count has the recipe's own failure among its failures, and no other.
	trial.Count
	Failure string `json:"failure,omitempty"` // the first, in brief
	// OtherFailures counts the runs in which the test failed in some other way.
	OtherFailures int    `json:"other_failures,omitempty"`
	OtherFailure  string `json:"other_failure,omitempty"` // the first, in brief
	// Doubts are the reasons why passing runs say nothing about the recipe.
	Doubts []string `json:"doubts,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// HasFailed reports whether the test failed in any way.
func (r Replayed) HasFailed() bool { return r.Failures+r.OtherFailures > 0 }

const holdIsGone = "The delay point is gone, and no statement has taken its place."

func (s *stage) replayed(t tally) Replayed {
	r := Replayed{
		Format: 1, Package: s.ImportPath, Test: trial.Listed(s.Selected), Condition: s.condition,
		Count: t.Count, OtherFailures: t.lost, Doubts: s.doubts, Notes: s.notes,
	}
	if t.first != nil {
		r.Failure = t.first.Excerpt
	}
	if t.firstLost != nil {
		r.OtherFailure = t.firstLost.Excerpt
	}
	return r
}

// Replay runs a recipe a number of times, one run at a time. If ctx ends, the
// result holds the runs until then.
func Replay(ctx context.Context, p *pool.Pool, r recipe.Recipe, runs int, progress func(done, total int)) (*Replayed, error) {
	staged, err := Stage(ctx, p, r)
	if err != nil {
		return nil, err
	}
	return staged.Replay(ctx, runs, progress)
}

// Replay is the function of that name, for a recipe that is staged already.
func (staged Staged) Replay(ctx context.Context, runs int, progress func(done, total int)) (_ *Replayed, err error) {
	s := staged.stage
	var t tally
	for hasShortened := false; t.Runs+t.lost < runs && err == nil; {
		var o trial.Outcome
		if o, err = s.try(ctx, s.plan); err != nil {
			break
		}
		_, isOwn := s.own(o)
		if _, isOther := s.recordOtherFailure(o); isOther && !isOwn && s.plan.Holds != nil && !hasShortened && t.Runs == 0 {
			hasShortened, err = true, s.shortenHolds(ctx, o)
			continue
		}
		s.add(&t, o)
		progress(t.Runs+t.lost, runs)
	}
	switch {
	case s.lacksHold:
		s.doubt(holdIsGone)
	case 2*t.unheld > t.Runs: // one that lies on a race is missed now and then
		s.doubt("The delay point was not reached in %d of %d runs.", t.unheld, t.Runs)
	}
	t.Runs += t.lost
	return new(s.replayed(t)), err
}
