package patch

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/hunt/runner"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/hunt/verify"
)

// attempt is a candidate that has been written out, and what its runs have shown.
type attempt struct {
	change       change
	diff, module string
	plan         trial.Plan
	flags        []gotest.Flag
	edited       *runner.Edited
	staged       verify.Staged
	tally
}

type tally struct {
	// Count has the recipe's own failure among its failures, and no other.
	trial.Count
	first  trial.Failure
	others int
	// hasHung is set if one of the others was a hang, which is slow to see again.
	hasHung bool
}

func (m *maker) prepare(c candidate) (_ *attempt, err error) {
	a := &attempt{staged: m.staged}
	a.plan, a.flags = m.planOf(c)
	if a.change, err = m.changeOf(c); err != nil {
		return nil, err
	}
	module, root := m.workspace.Folders()
	if a.diff, err = a.change.diff(root); err != nil {
		return nil, err
	}
	if a.module, err = filepath.Rel(root, module); err != nil {
		return nil, err
	}
	a.edited = m.workspace.Edit(a.change.texts(), a.flags)
	return a, nil
}

// planOf returns the run that go test can make, and the flags that it needs besides.
func (m *maker) planOf(c candidate) (trial.Plan, []gotest.Flag) {
	staged, flags := m.staged.Plan(), slices.Clone(m.order)
	plan := m.staged.Ready(trial.Plan{
		Tests: staged.Tests, Repeats: c.repeats, Setting: staged.Setting, Limit: staged.Limit, NoDeadline: staged.NoDeadline,
	})
	plan.Limit += 2 * timeAsleep(c.sleeps, plan.Passes())
	if len(staged.Holds) > 0 && staged.Holds[0].SiblingsWait {
		flags = append(flags, gotest.Flag{Name: "parallel", Value: strconv.Itoa(len(staged.Tests))})
	}
	if plan.BeforeSecond > 0 { // the patch waits instead
		plan.BeforeSecond = 0
		plan.Limit += time.Duration(plan.Passes()) * time.Second
	}
	if m.recipe.HangAfter > 0 && !plan.NoDeadline { // or the reader would wait for ten minutes
		timeout := plan.Limit.Truncate(time.Second) + time.Second
		flags = append(flags, gotest.Flag{Name: "timeout", Value: timeout.String()})
		plan.Limit = 2 * timeout
	}
	return plan, flags
}

func (m *maker) changeOf(c candidate) (change, error) {
	ch := change{}
	if lead := time.Duration(m.recipe.BeforeSecond); lead > 0 {
		first := trial.TopLevel(m.staged.Plan().Tests[0])
		file, err := ch.file(m.pool.Declared[first].Path)
		if err != nil {
			return nil, err
		}
		// The recipe's lead includes the start of the process, which is over by then.
		lead = trial.TwoFigures(max(lead-m.pool.CostOf(trial.Plan{}).Wall, lead/2))
		if err := file.addWaitForSecond(first, lead); err != nil {
			return nil, err
		}
	}
	if err := ch.addSleeps(c.sleeps); err != nil || len(ch) > 0 {
		return ch, err
	}
	// The command is enough, but git apply refuses a patch that changes nothing.
	file, err := ch.file(m.pool.Declared[m.recipe.Test].Path)
	if err != nil {
		return nil, err
	}
	file.addRemark(m.recipe.Test, m.recipe.Test+" fails without any change, under the go test command that came with this patch.")
	return ch, nil
}

func (a *attempt) run(ctx context.Context) error {
	o, err := a.edited.Run(ctx, a.plan)
	if err != nil {
		return err
	}
	failure, isOwn := a.staged.Own(a.change.inOldLines(o))
	if isOwn && a.Failures == 0 {
		a.first = failure
	}
	if !isOwn && !o.OK() {
		a.others++
		a.hasHung = a.hasHung || o.TimedOut
	}
	a.Add(isOwn)
	return nil
}
