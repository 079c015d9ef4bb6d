package hunt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/stats"
)

// Verdict answers "is it fixed?".
type Verdict string

// The verdicts.
const (
	Proven       Verdict = "proven"
	Failing      Verdict = "failing"
	Inconclusive Verdict = "inconclusive"
)

// Verified is the result of checking a fix, or a new test.
type Verified struct {
	Replayed
	Verdict Verdict `json:"verdict"`
	// High is the one-sided 95% bound on the rate under Condition.
	High    float64 `json:"high"`
	Planned int     `json:"planned_runs"`
	Against *Rate   `json:"against,omitempty"`
	Hunt    *Result `json:"hunt,omitempty"`
}

// VerifyOptions adds to the options of the hunt that follows the runs.
type VerifyOptions struct {
	Options
	// Recipe is nil for the burn-in of the tests that Options selects.
	Recipe  *Recipe
	Below   float64
	Against string // a git revision
}

// oldFailures is how often the old code is seen to fail before it is left alone.
const oldFailures = 10

// Verify makes a number of runs that is fixed beforehand, and then hunts again.
func Verify(ctx context.Context, o VerifyOptions) (*Verified, error) {
	scratch, remove, err := proc.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	v := &Verified{Verdict: Inconclusive, High: 1, Planned: stats.CleanRunsFor(o.Below)}
	p, err := o.player(ctx, o.Dir, scratch)
	if errors.As(err, new(noTestError)) && o.Recipe != nil {
		v.Replayed = Replayed{Format: 1, Package: o.Recipe.Package, Test: o.Recipe.Test, Doubts: []string{o.Recipe.Test + " no longer exists."}}
		return v, nil
	} else if err != nil {
		return nil, err
	}
	var old *player
	if o.Against != "" {
		dir, err := checkOut(ctx, p.tool.Dir, o.Against, scratch)
		if err == nil {
			old, err = o.player(ctx, dir, scratch)
		}
		if err != nil {
			return nil, fmt.Errorf("--against %s: %w", o.Against, err)
		}
		v.Against = &old.result.Rate
	}

	if p.countFailure(p.warmUp) { // some tests fail only when cold
		p.result.Runs++
	}
	// Every stand-in point gets a turn. One failure settles it, so that ends the runs.
	// A run that missed its delay point does not count.
	v.Planned = max(v.Planned, len(p.conditions))
	for p.result.Runs-p.unreached < v.Planned && p.unreached < v.Planned && p.result.Failures == 0 && err == nil {
		if err = p.play(ctx); err == nil && old != nil && old.result.Failures < oldFailures {
			err = old.play(ctx)
		}
		o.Progress(p.result.Runs-p.unreached, v.Planned)
		if p.result.Doubts != nil {
			break // more runs cannot remove a doubt
		}
	}
	p.finish()
	if old != nil && old.result.Failures == 0 && p.result.Failures == 0 {
		p.doubt("The code at %s did not fail either, so passing says nothing about the fix.", o.Against)
	}
	if old == nil && p.recipe.Unconfirmed && p.result.Failures == 0 {
		p.doubt("The hunt never got this recipe to fail a second time, so passing says little. Try --against the old code.")
	}
	v.Replayed, v.High = p.result, stats.UpperBound(p.result.Failures, p.result.Runs-p.unreached)
	if v.Failures > 0 {
		v.Verdict = Failing
	}
	if v.Failures > 0 || err != nil {
		return v, err
	}
	return v, v.huntAgain(ctx, p, o)
}

func (v *Verified) huntAgain(ctx context.Context, p *player, o VerifyOptions) (err error) {
	// A test that has become much slower may just sleep longer, so stalls grow with it.
	if grown := p.usual - time.Duration(p.recipe.Usual); o.Recipe != nil && grown > o.MaxStall/2 && p.recipe.Order == nil {
		o.MaxStall = twoFigures(min(o.MaxStall+2*grown, LongestStall))
	}
	o.Out = filepath.Join(o.Out, "after-verify") // or it could replace the recipe under test
	o.extension = max(5*o.Budget, 2*time.Minute)
	v.Hunt, err = huntIn(ctx, []*subject{p.subject}, o.Options)
	switch {
	case len(v.Hunt.Findings) > 0:
		v.Verdict = Failing
	case errors.Is(err, errNothingRan) && v.Doubts != nil:
		v.Hunt = nil
		return nil
	case err != nil || v.Doubts != nil:
	case v.High > o.Below:
		v.Doubts = []string{fmt.Sprintf("The delay point was missed in %d runs, which leaves too few for the bound.", p.unreached)}
	case !v.Hunt.Swept:
		v.Doubts = []string{"The hunt had no time to stall every likely point; raise --budget."}
	default:
		v.Verdict = Proven
	}
	return err
}

func (o VerifyOptions) player(ctx context.Context, dir, scratch string) (*player, error) {
	if o.Dir = dir; o.Recipe != nil {
		return newPlayer(ctx, *o.Recipe, o.Options, scratch)
	}
	subjects, err := findSubjects(ctx, o.Options, scratch)
	if err != nil {
		return nil, err
	} else if len(subjects) > 1 {
		return nil, fmt.Errorf("tests match in %d packages, such as %s and %s; verify takes one at a time", len(subjects), subjects[0].pkg.ImportPath, subjects[1].pkg.ImportPath)
	}
	s := subjects[0]
	p := &player{subject: s, result: Replayed{Format: 1, Package: s.pkg.ImportPath, Test: listed(s.selected)}}
	err = p.prepare(ctx, condition{tests: s.selected})
	p.result.Condition = "undisturbed, each run in a fresh process"
	return p, err
}

// checkOut copies a revision into scratch, and returns the folder there that
// corresponds to dir. An index file of its own leaves the user's git state alone.
func checkOut(ctx context.Context, dir, revision, scratch string) (string, error) {
	git := func(dir string, args ...string) (string, error) {
		out, err := proc.Output(ctx, proc.Command{
			Args: append([]string{"git"}, args...), Dir: dir,
			Env: []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")},
		})
		return strings.TrimRight(string(out), "\r\n"), err
	}
	out, err := git(dir, "rev-parse", "--show-toplevel", "--show-prefix", "--verify", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return "", err
	}
	lines := strings.Split(out, "\n")
	top, prefix, tree, old := lines[0], lines[1], lines[2], filepath.Join(scratch, "old")
	for _, args := range [][]string{{"read-tree", tree}, {"checkout-index", "--all", "--prefix=" + filepath.ToSlash(old) + "/"}} {
		if _, err := git(top, append([]string{"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"}, args...)...); err != nil {
			return "", err
		}
	}
	return filepath.Join(old, prefix), os.MkdirAll(filepath.Join(old, prefix), 0o700)
}
