package verify

import (
	"context"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/recipe"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Staged is a recipe as it applies to today's code, for those who run it in a way
// of their own.
type Staged struct{ stage *stage }

// Stage finds a recipe's tests and places in today's code.
func Stage(ctx context.Context, p *pool.Pool, r recipe.Recipe) (Staged, error) {
	s, err := stageRecipe(ctx, p, r)
	if err != nil {
		return Staged{}, err
	}
	if r.HangAfter > 0 {
		slower := max(0, p.Usual(s.plan.Tests[0])-time.Duration(r.Usual))
		s.plan.Limit = time.Duration(r.HangAfter) + 10*slower
	}
	return Staged{s}, nil
}

// Plan returns the run that the recipe asks for. It has a limit only if the recipe
// is for a hang.
func (staged Staged) Plan() trial.Plan { return staged.stage.plan }

// Ready returns a plan with a limit, and with what its tests are known to need.
func (staged Staged) Ready(plan trial.Plan) trial.Plan {
	if plan.Limit == 0 {
		plan = staged.stage.patiently(plan)
	}
	return staged.stage.Adapted(plan)
}

// Condition says in words what the plan does.
func (staged Staged) Condition() string { return staged.stage.condition }

// Doubts returns what is known so far of parts of the recipe that no longer apply.
func (staged Staged) Doubts() []string {
	doubts := slices.Clone(staged.stage.doubts)
	if staged.stage.lacksHold && !slices.Contains(doubts, holdIsGone) {
		doubts = append(doubts, holdIsGone)
	}
	return doubts
}

// Own returns the recipe's failure, if a run has it.
func (staged Staged) Own(o trial.Outcome) (trial.Failure, bool) { return staged.stage.own(o) }

// Hits returns how often one undisturbed pass of the tests reaches a point.
func (staged Staged) Hits(point int) int { return staged.stage.traced.Hits[point] }

// Assertions returns the statements that would report the recipe's failure.
func (staged Staged) Assertions() (points []inject.Point) {
	for _, point := range staged.stage.assertion.points {
		points = append(points, staged.stage.Points().All[point])
	}
	return points
}
