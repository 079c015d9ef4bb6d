// Package change finds what differs between a checkout and its merge base with another
// commit. Comments, layout and a move within a package are no change.
package change

import (
	"context"
	"go/token"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// Change is the difference. Its paths are absolute.
type Change struct {
	// Base is the commit of the merge base.
	Base string
	// others has the changed files that are not Go.
	others []string
	// changed has the declarations that are new or edited, by file.
	changed map[string][]declaration
	// affected has those, and the declarations that name a changed value or type.
	affected map[string][]declaration
	// testsDiffer has the folders whose test files have gained or lost a declaration.
	testsDiffer map[string]bool
	// untraceable has the folders with a change that leaves no statement to be reached.
	untraceable map[string]bool
}

// Since compares the checkout around a folder, as it is on disk, with its merge base with ref.
func Since(ctx context.Context, dir, ref string) (*Change, error) {
	r, err := openRepository(ctx, dir)
	if err != nil {
		return nil, err
	}
	c := &Change{changed: map[string][]declaration{}, testsDiffer: map[string]bool{}, untraceable: map[string]bool{}}
	if c.Base, err = r.mergeBase(ctx, ref); err != nil {
		return nil, err
	}
	files, err := r.changedFiles(ctx, c.Base)
	if err != nil {
		return nil, err
	}
	var before, now []declaration
	for _, file := range files {
		path := filepath.Join(r.top, file)
		if filepath.Ext(path) != ".go" || strings.Contains("/"+file, "/testdata/") {
			c.others = append(c.others, path)
			continue
		}
		if old, err := r.git(ctx, "cat-file", "blob", c.Base+":"+file); err == nil {
			before = append(before, declarationsOrWhole(path, []byte(old))...)
		}
		if source, err := os.ReadFile(path); err == nil {
			now = append(now, declarationsOrWhole(path, source)...)
		}
	}
	c.compare(before, now)
	c.affected = maps.Clone(c.changed)
	return c, ctx.Err()
}

func (c *Change) compare(before, now []declaration) {
	added, removed := without(now, before), without(before, now)
	for _, d := range added {
		c.changed[d.path] = append(c.changed[d.path], d)
	}
	for _, d := range slices.Concat(added, removed) {
		dir := filepath.Dir(d.path)
		isGone := d.implicit != "" && !slices.ContainsFunc(added, func(other declaration) bool {
			return other.implicit == d.implicit && filepath.Dir(other.path) == dir
		})
		if isGone || d.isImport {
			c.untraceable[dir] = true
		}
		if isTestFile(d.path) {
			c.testsDiffer[dir] = true
		}
	}
}

// declarationsOrWhole takes a file that cannot be parsed as one, so that a build reports it.
func declarationsOrWhole(path string, source []byte) []declaration {
	all, err := declarationsIn(path, source)
	if err != nil {
		return []declaration{{path: path, last: math.MaxInt, code: string(source)}}
	}
	return all
}

// without returns the declarations that have no equal in their folder among the others.
func without(declarations, others []declaration) []declaration {
	type key struct{ dir, code string }
	exists := map[key]bool{}
	for _, d := range others {
		exists[key{filepath.Dir(d.path), d.code}] = true
	}
	return slices.DeleteFunc(slices.Clone(declarations), func(d declaration) bool { return exists[key{filepath.Dir(d.path), d.code}] })
}

func isTestFile(path string) bool { return strings.HasSuffix(path, "_test.go") }

// IsEmpty reports whether no code and no other file has changed.
func (c *Change) IsEmpty() bool {
	return len(c.changed)+len(c.others)+len(c.testsDiffer)+len(c.untraceable) == 0
}

// Touches reports whether the tests of a package are built from, or may read, what has changed.
func (c *Change) Touches(in gotest.Inputs) bool {
	return c.ChangesTestsOf(in) || c.MayAffectAllOf(in) || slices.ContainsFunc(in.Files, func(path string) bool { return c.changed[path] != nil })
}

// ChangesTestsOf reports whether the test files of a package have changed.
func (c *Change) ChangesTestsOf(in gotest.Inputs) bool { return c.testsDiffer[in.Dir] }

// MayAffectAllOf reports whether a package has a change of which no trace can show the
// reach: in its testdata, in a file that is not Go, or in code that is gone.
func (c *Change) MayAffectAllOf(in gotest.Inputs) bool {
	if slices.ContainsFunc(in.Files, func(path string) bool { return c.untraceable[filepath.Dir(path)] }) {
		return true
	}
	return slices.ContainsFunc(c.others, func(path string) bool {
		_, isBuiltIn := slices.BinarySearch(in.Files, path)
		return isBuiltIn || strings.HasPrefix(path, in.TestData()+string(filepath.Separator))
	})
}

// ChangesDependencies reports whether a go.mod has changed.
func (c *Change) ChangesDependencies() bool {
	return slices.ContainsFunc(c.others, func(path string) bool { return filepath.Base(path) == "go.mod" })
}

// Edits reports whether a function of a file is new or edited.
func (c *Change) Edits(path, function string) bool {
	return slices.ContainsFunc(c.changed[path], func(d declaration) bool { return d.function == function })
}

// Affects reports whether a line is in a declaration that has changed or, after Follow,
// in one that names a changed variable, constant or type.
func (c *Change) Affects(path string, line int) bool {
	return slices.ContainsFunc(c.affected[path], func(d declaration) bool { return d.first <= line && line <= d.last })
}

// Follow looks through some files for the uses of changed values and types, which have no
// statement that a test could be seen to reach. It goes by name, and so may find too many.
func (c *Change) Follow(paths []string) {
	var pending, unaffected []declaration
	for _, declarations := range c.changed {
		pending = append(pending, declarations...)
	}
	if !slices.ContainsFunc(pending, func(d declaration) bool { return d.values != nil }) {
		return
	}
	for _, path := range paths {
		if source, err := os.ReadFile(path); err == nil && filepath.Ext(path) == ".go" {
			unaffected = append(unaffected, declarationsOrWhole(path, source)...)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		value := pending[0]
		if value.values == nil {
			continue
		}
		unaffected = slices.DeleteFunc(unaffected, func(d declaration) bool {
			if !d.names(value) {
				return false
			}
			c.affected[d.path], pending = append(c.affected[d.path], d), append(pending, d)
			return true
		})
	}
}

func (d declaration) names(value declaration) bool {
	isInSameFolder := filepath.Dir(d.path) == filepath.Dir(value.path)
	return slices.ContainsFunc(value.values, func(name string) bool {
		return isInSameFolder && d.uses[name] || token.IsExported(name) && d.selects[name]
	})
}
