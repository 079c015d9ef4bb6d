package hunt

import (
	"errors"
	"slices"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/recipe"
	"github.com/flakelab/flakelab/internal/hunt/search"
)

// Baseline holds the recipes that a team has accepted, by their paths.
type Baseline map[string]recipe.Recipe

// ReadBaseline reads a folder of recipes, which may be empty.
func ReadBaseline(folder string) (Baseline, error) {
	files, _, err := recipe.List([]string{folder})
	if err != nil && !errors.Is(err, recipe.ErrNoRecipe) {
		return nil, err
	}
	baseline := Baseline{}
	for _, file := range files {
		if baseline[file], err = recipe.Read(file); err != nil {
			return nil, err
		}
	}
	return baseline, nil
}

// excuse marks the faults that are accepted. A recipe for any of the tests in which a
// fault shows stands for all, since each hunt may meet it in another.
func (b Baseline) excuse(result *search.Result) {
	for _, first := range result.Findings {
		fault := append([]*diagnose.Finding{first}, first.Also...)
		for path, accepted := range b {
			if !slices.ContainsFunc(fault, func(f *diagnose.Finding) bool { return isSameFailure(accepted, f.ToSave) }) {
				continue
			}
			for _, f := range fault {
				f.Excuse, f.ExcuseDetail = diagnose.Accepted, "the baseline has it, as "+path
			}
		}
	}
	result.Rank()
}

func isSameFailure(accepted, found recipe.Recipe) bool {
	if accepted.Failure == nil { // format 1 does not say how the test failed
		return accepted.Package == found.Package && accepted.Test == found.Test && accepted.Cause == found.Cause
	}
	return accepted.Identity() == found.Identity() || isSameFaultInAnotherTest(accepted, found)
}

// isSameFaultInAnotherTest is for shards, which do not see each other's findings.
func isSameFaultInAnotherTest(a, b recipe.Recipe) bool {
	isAnotherTest := a.Package != b.Package || a.Test != b.Test
	if !isAnotherTest || a.Cause != b.Cause || a.Cause == string(diagnose.Unknown) || len(a.Stalls) == 0 || len(b.Stalls) == 0 {
		return false
	}
	first, second := a.Stalls[0].Place, b.Stalls[0].Place
	first.Line, second.Line = 0, 0
	return first == second && !first.Library // many faults can meet in one line of a library
}
