package quarantine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/gate/directive"
	"github.com/flakelab/flakelab/internal/gotest"
)

// function is a test function with its quarantines.
type function struct {
	gotest.Func
	pkg         gotest.Package
	quarantines []directive.Quarantine
	// siblings are the tests that are built together with it.
	siblings []gotest.Func
	// isIgnored is set if the build constraints leave its file out.
	isIgnored bool
}

func (f function) isBuilt() bool { return !f.isIgnored }

func (f function) quarantineOf(subtest string) (directive.Quarantine, bool) {
	for _, q := range f.quarantines {
		if q.Subtest == subtest {
			return q, true
		}
	}
	return directive.Quarantine{}, false
}

func (f function) entry(q directive.Quarantine, now time.Time) Entry {
	return Entry{
		Package: f.pkg.ImportPath, Test: q.NameIn(f.Name), Where: directive.FileAndLine(q.At),
		Reason: q.Reason, Until: q.LastDay(), Expired: q.HasExpired(now),
	}
}

// functions returns all that it could read, and an error for the rest.
func (s Scope) functions(ctx context.Context) (all []function, err error) {
	tool, err := gotest.NewTool(ctx, "", s.Flags)
	if err != nil {
		return nil, err
	}
	packages, err := tool.Find(ctx, s.Packages)
	if err != nil {
		return nil, err
	}
	excluded, err := tool.FindExcluded(ctx, s.Packages, packages)
	if err != nil {
		return nil, err
	}
	packages = append(packages, excluded...)
	if err := gotest.CheckFound(packages, s.Packages); err != nil {
		return nil, err
	}
	for _, p := range packages {
		functions, mistakes := functionsOf(p, false)
		all, err = append(all, functions...), errors.Join(err, mistakes)
		// Each file that is left out may belong to another build, so it is read alone.
		for _, name := range p.IgnoredGoFiles {
			if strings.HasSuffix(name, "_test.go") {
				alone := gotest.Package{ImportPath: p.ImportPath, Dir: p.Dir, Module: p.Module, TestGoFiles: []string{name}}
				functions, _ := functionsOf(alone, true) // such a file need not even be valid Go
				all = append(all, functions...)
			}
		}
	}
	return all, err
}

func functionsOf(p gotest.Package, isIgnored bool) (functions []function, err error) {
	source, err := p.ParseTests()
	if err != nil {
		return nil, err
	}
	directives, err := directive.Read(p, source)
	for _, f := range source.Funcs {
		functions = append(functions, function{
			Func: f, pkg: p, quarantines: directives[f.Name].Quarantines, siblings: source.Funcs, isIgnored: isIgnored,
		})
	}
	return functions, err
}

// named returns the functions that have a name, of which there is at least one.
func (s Scope) named(ctx context.Context, test string) ([]function, error) {
	all, err := s.functions(ctx)
	if err != nil {
		return nil, err
	}
	if all = slices.DeleteFunc(all, func(f function) bool { return f.Name != test }); len(all) == 0 {
		return nil, fmt.Errorf("there is no test function %s in %s", test, strings.Join(s.Packages, " "))
	}
	return all, nil
}
