package hunt

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt/recipe"
	"github.com/flakelab/flakelab/internal/hunt/runner"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/hunt/verify"
)

// Status is how one recipe of a suite has fared.
type Status string

// The statuses.
const (
	Passed Status = "passed"
	Failed Status = "failed"
	Stale  Status = "stale"   // it no longer applies
	Broken Status = "error"   // it cannot be read, or its package cannot be built
	NotRun Status = "not-run" // an interruption came before its last run
)

// Suite is the result of replaying several recipes.
type Suite struct {
	Format int `json:"format"`
	// Count has the totals.
	trial.Count
	Recipes []*Entry `json:"recipes"`
	Notes   []string `json:"notes,omitempty"`
}

// Entry is one recipe of a suite.
type Entry struct {
	Path   string `json:"recipe"`
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	verify.Replayed

	recipe recipe.Recipe
}

// With returns how many recipes have one of the statuses.
func (s *Suite) With(statuses ...Status) (count int) {
	for _, entry := range s.Recipes {
		if slices.Contains(statuses, entry.Status) {
			count++
		}
	}
	return count
}

// ReplaySuite replays each recipe in some files and folders. What is wrong with one
// recipe is in its entry, and keeps no other from running. If ctx ends, the result
// holds the runs until then.
func ReplaySuite(ctx context.Context, paths []string, runs int, o Options) (*Suite, error) {
	files, notes, err := recipe.List(paths)
	if err != nil {
		return nil, err
	}
	suite := &Suite{Format: 1, Notes: notes}
	for _, file := range files {
		suite.Recipes = append(suite.Recipes, readEntry(file))
	}
	player := &suitePlayer{options: o, runs: runs, total: runs * suite.With(NotRun)}
	player.options.Warn = eachOnce(o.warn)
	for _, group := range byBuild(suite.Recipes) {
		if err = player.playGroup(ctx, group); err != nil {
			break
		}
	}
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	for _, entry := range suite.Recipes {
		suite.Runs += entry.Runs
		suite.Failures += entry.Failures
	}
	return suite, err
}

func readEntry(file string) *Entry {
	entry := &Entry{Path: file, Status: NotRun, Replayed: verify.Replayed{Format: 1}}
	r, err := recipe.Read(file)
	if err != nil {
		entry.Status, entry.Error = Broken, err.Error()
		return entry
	}
	entry.recipe, entry.Package, entry.Test = r, r.Package, r.Test
	return entry
}

func eachOnce(warn func(...string)) func(string) {
	said := map[string]bool{}
	return func(text string) {
		if !said[text] {
			said[text] = true
			warn(text)
		}
	}
}

// byBuild groups the recipes that are built with the same flags. Within a group,
// those of a package follow each other.
func byBuild(entries []*Entry) (groups [][]*Entry) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry *Entry) bool { return entry.Status == Broken })
	slices.SortStableFunc(entries, func(a, b *Entry) int { return strings.Compare(a.Package, b.Package) })
	groupOf := map[recipe.Build]int{}
	for _, entry := range entries {
		build := entry.recipe.Build
		build.Short, build.Skip = false, "" // these only change how a binary is run
		if _, exists := groupOf[build]; !exists {
			groupOf[build] = len(groups)
			groups = append(groups, nil)
		}
		groups[groupOf[build]] = append(groups[groupOf[build]], entry)
	}
	return groups
}

// suitePlayer replays recipes, and counts the runs of all of them.
type suitePlayer struct {
	options           Options
	runs, done, total int
}

// playGroup uses one workspace. Its error is one that every recipe would meet.
func (p *suitePlayer) playGroup(ctx context.Context, group []*Entry) error {
	tests := testsOf(group[0].recipe, p.options.Tests)
	for _, entry := range group[1:] {
		tests.Packages = append(tests.Packages, entry.Package)
	}
	tests.Packages = slices.Compact(tests.Packages)
	w, err := runner.OpenEmpty(ctx, tests)
	if err != nil {
		return err
	}
	defer w.Close()
	for _, entry := range group {
		err := p.play(ctx, w, entry)
		switch {
		case entry.HasFailed():
			entry.Status = Failed
		case ctx.Err() != nil:
		case errors.As(err, new(runner.NoTestError)):
			entry.Status, entry.Doubts = Stale, []string{entry.Test + " no longer exists, or a flag leaves it out."}
		case err != nil:
			entry.Status, entry.Error = Broken, err.Error()
		case entry.Doubts != nil:
			entry.Status = Stale
		default:
			entry.Status = Passed
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		p.done += p.runs
	}
	return nil
}

func (p *suitePlayer) play(ctx context.Context, w *runner.Workspace, entry *Entry) error {
	r := entry.recipe
	if err := w.Choose(ctx, r.Package, r.Flags(p.options.Tests.Flags)); err != nil {
		return err
	}
	p.options.warnOfFlags(w, &r)
	progress := func(done, _ int) { p.options.Search.Progress(p.done+done, p.total) }
	replayed, err := verify.Replay(ctx, poolsOf(w)[0], r, p.runs, progress)
	if replayed != nil {
		entry.Replayed = *replayed
	}
	return err
}
