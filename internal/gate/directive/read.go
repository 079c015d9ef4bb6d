package directive

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/flakelab/flakelab/internal/gotest"
)

// directiveLike matches a directive and the ways in which one is misspelt, which must
// not pass for a comment: the test would run, or not, against its author's wish.
var directiveLike = regexp.MustCompile(`(?i)^/[/*]\s*(fl[a-z_-]{3,8}b:\S|fl[a-z_-]{3,8}b\s*[: ]\s*(retry\s+\d|quarantine\b))`)

// Read returns a package's directives by test, or every mistake in them.
func Read(p gotest.Package, source gotest.TestSource) (map[string]Set, error) {
	found, mistakes := map[string]Set{}, []error{}
	above := map[*ast.CommentGroup]gotest.Func{}
	for _, f := range source.Funcs {
		above[f.Doc] = f
	}
	files := slices.Clip(source.Files)
	for _, path := range Mentioning(p.Dir, slices.Concat(p.GoFiles, p.CgoFiles)) {
		if file, err := gotest.ParseFile(source.FileSet, path, nil); err == nil {
			files = append(files, file)
		}
	}
	for _, file := range files {
		for _, group := range file.Comments {
			f := above[group]
			for _, comment := range group.List {
				if !directiveLike.MatchString(comment.Text) {
					continue
				}
				set, at := found[f.Name], source.FileSet.PositionFor(comment.Pos(), false)
				err := set.add(comment.Text, at)
				if err == nil {
					err = CheckTarget(f, source.Funcs)
				}
				if err != nil {
					mistakes = append(mistakes, fmt.Errorf("%s: %w", FileAndLine(at), err))
					continue
				}
				found[f.Name] = set
			}
		}
	}
	return found, errors.Join(mistakes...)
}

// CheckTarget refuses a function that a directive cannot single out among those of its package.
func CheckTarget(f gotest.Func, all []gotest.Func) error {
	if f.Name == "" {
		return errors.New("a directive must stand directly above a test function")
	}
	for _, other := range all {
		if other.Name == f.Name && other.Pos != f.Pos {
			return fmt.Errorf("there is another %s at %s, and go test cannot run or skip one without the other; rename one of them",
				f.Name, FileAndLine(other.Pos))
		}
	}
	return nil
}

// Mentioning returns the paths of those files of a folder that may hold a directive.
func Mentioning(dir string, names []string) (paths []string) {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("flakelab:")) {
			paths = append(paths, path)
		}
	}
	return paths
}

// FileAndLine spells a position from the working directory.
func FileAndLine(at token.Position) string {
	return fmt.Sprintf("%s:%d", gotest.Shown(at.Filename), at.Line)
}
