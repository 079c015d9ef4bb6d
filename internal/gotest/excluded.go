package gotest

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/proc"
)

// FindExcluded returns the packages with tests that Find has left out of found, because a
// wildcard passes over a folder in which the build constraints exclude every file.
//
// An overlay puts a file without constraints in such folders, so that it is still the go
// command that decides what a pattern matches.
func (t Tool) FindExcluded(ctx context.Context, patterns []string, found []Package) ([]Package, error) {
	if !slices.ContainsFunc(patterns, func(pattern string) bool { return strings.Contains(pattern, "...") }) {
		return nil, nil
	}
	candidates := t.foldersWithTests(ctx)
	for _, p := range found {
		delete(candidates, p.Dir)
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	scratch, remove, err := proc.TempDirIn(t.buildsIn)
	if err != nil {
		return nil, err
	}
	defer remove()
	overlay, err := writeStubOverlay(scratch, candidates)
	if err != nil {
		return nil, err
	}
	t.Flags = t.Flags.With("overlay", overlay)
	matched, err := t.Find(ctx, patterns)
	var excluded []Package
	for _, p := range matched {
		if candidates[p.Dir] {
			excluded = append(excluded, Package{ImportPath: p.ImportPath, Dir: p.Dir, IgnoredGoFiles: p.IgnoredGoFiles, Module: p.Module})
		}
	}
	return excluded, err
}

// foldersWithTests returns those below the main modules, as far as they can be read.
func (t Tool) foldersWithTests(ctx context.Context) map[string]bool {
	folders := map[string]bool{}
	roots, _ := t.Go(ctx, "list", "-m", "-f", "{{.Dir}}") // this fails where there is no module
	for line := range strings.Lines(string(roots)) {
		root := strings.TrimRight(line, "\r\n")
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			path := filepath.Join(root, name)
			switch {
			case err != nil || name == ".":
			case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir // no wildcard matches it, and .git is large
			case entry.IsDir() && path == t.moduleCache:
				return fs.SkipDir // go refuses an overlay there
			case strings.HasSuffix(name, "_test.go"):
				folders[filepath.Dir(path)] = true
			}
			return nil
		})
	}
	return folders
}

func writeStubOverlay(scratch string, folders map[string]bool) (path string, err error) {
	path, stub := filepath.Join(scratch, "overlay.json"), filepath.Join(scratch, "stub.go")
	replace := map[string]string{}
	for folder := range folders {
		replace[filepath.Join(folder, "flakelab_stub.go")] = stub
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	return path, errors.Join(err, os.WriteFile(path, text, 0o600), os.WriteFile(stub, []byte("package stub\n"), 0o600))
}
