// Package quarantine lists, adds and removes the quarantine comments of a module's tests.
package quarantine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/gate/directive"
	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/wholefile"
)

// Entry is one quarantine.
type Entry struct {
	Package string `json:"package"`
	Test    string `json:"test"`
	Where   string `json:"where"`
	Reason  string `json:"reason"`
	Until   string `json:"until,omitempty"`
	Expired bool   `json:"expired"`
}

// Result holds the quarantines that were listed, added or removed.
type Result struct {
	Format      int     `json:"format"`
	Quarantines []Entry `json:"quarantines"`
}

// Scope says where to look for tests.
type Scope struct {
	Packages []string
	Flags    gotest.Flags
	Now      time.Time
}

// List returns every quarantine, also in files that the build constraints leave out.
func List(ctx context.Context, s Scope) (*Result, error) {
	functions, err := s.functions(ctx)
	result := newResult()
	for _, f := range functions {
		for _, q := range f.quarantines {
			result.Quarantines = append(result.Quarantines, f.entry(q, s.Now))
		}
	}
	return result, err
}

// Add quarantines a test or a subtest, or gives its quarantine a new reason and last day.
func Add(ctx context.Context, s Scope, name, reason string, until time.Time) (*Result, error) {
	test, subtest := split(name)
	q := directive.Quarantine{Subtest: subtest, Until: until, Reason: strings.Join(strings.Fields(reason), " ")}
	if err := q.Check(); err != nil {
		return nil, err
	}
	candidates, err := s.named(ctx, test)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(candidates, function.isBuilt) {
		candidates = slices.DeleteFunc(candidates, func(f function) bool { return !f.isBuilt() })
	}
	f := candidates[0]
	if err := cmp.Or(directive.CheckTarget(f.Func, f.siblings), checkIsOne(candidates)); err != nil {
		return nil, err
	}
	err = f.edit(func(text []byte) ([]byte, error) {
		if older, exists := f.quarantineOf(subtest); exists {
			return directive.Replace(text, older, q), nil
		}
		return directive.Insert(text, f.Pos, f.Doc != nil, q)
	})
	if err != nil {
		return nil, err
	}
	// The result is what the file now says.
	result, err := List(ctx, Scope{Packages: []string{f.pkg.Dir}, Flags: s.Flags, Now: s.Now})
	result.Quarantines = slices.DeleteFunc(result.Quarantines, func(e Entry) bool { return e.Test != q.NameIn(test) })
	if err == nil && len(result.Quarantines) == 0 {
		err = fmt.Errorf("%s was changed, but %s is not in quarantine; check the file", gotest.Shown(f.Pos.Filename), name)
	}
	return result, err
}

// Remove ends the quarantine of a test or a subtest. The result is empty if it had none.
func Remove(ctx context.Context, s Scope, name string) (*Result, error) {
	test, subtest := split(name)
	candidates, err := s.named(ctx, test)
	if err != nil {
		return nil, err
	}
	candidates = slices.DeleteFunc(candidates, func(f function) bool {
		_, exists := f.quarantineOf(subtest)
		return !exists
	})
	if len(candidates) == 0 {
		return newResult(), nil
	}
	if err := checkIsOne(candidates); err != nil {
		return nil, err
	}
	f := candidates[0]
	q, _ := f.quarantineOf(subtest)
	if err := f.edit(func(text []byte) ([]byte, error) { return directive.Delete(text, q), nil }); err != nil {
		return nil, err
	}
	return newResult(f.entry(q, s.Now)), nil
}

func newResult(entries ...Entry) *Result {
	return &Result{Format: 1, Quarantines: append([]Entry{}, entries...)}
}

func split(name string) (test, subtest string) {
	test, subtest, _ = strings.Cut(name, "/")
	return test, gotest.AsReported(subtest)
}

func checkIsOne(candidates []function) error {
	if len(candidates) == 1 {
		return nil
	}
	text := fmt.Sprintf("there are %d tests called %s; choose one by its package, or by -- -tags:", len(candidates), candidates[0].Name)
	for _, f := range candidates {
		text += fmt.Sprintf("\n  %s (%s)", f.pkg.ImportPath, directive.FileAndLine(f.Pos))
	}
	return errors.New(text)
}

func (f function) edit(change func(text []byte) ([]byte, error)) error {
	shown := gotest.Shown(f.Pos.Filename)
	if f.pkg.Module != nil && !f.pkg.Module.Main {
		return fmt.Errorf("%s belongs to another module", shown)
	}
	text, err := os.ReadFile(f.Pos.Filename)
	if err != nil {
		return err
	}
	if text, err = change(text); err != nil {
		return fmt.Errorf("%s:%d: %w", shown, f.Pos.Line, err)
	}
	return wholefile.Write(f.Pos.Filename, text)
}
