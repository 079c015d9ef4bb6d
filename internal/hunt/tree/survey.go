package tree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

type size struct {
	bytes   int64
	entries int
}

// limits holds the size above which parts are left out, and the size above which nothing is copied.
type limits struct{ large, tooLarge size }

// Survey lists what a copy must hold: the git repository around each module,
// since tests reach files through "..", or else the module's own folder.
// Of a large checkout it leaves out the folders that git ignores, and if that
// is not enough, all that lies outside the modules.
func Survey(ctx context.Context, o Options) (*Source, error) {
	return survey(ctx, o, limits{
		large:    size{bytes: 256 << 20, entries: 30_000},
		tooLarge: size{bytes: 4 << 30, entries: 500_000},
	})
}

func survey(ctx context.Context, o Options, limits limits) (*Source, error) {
	scope, err := newScope(o)
	if err != nil {
		return nil, err
	}
	source, err := list(ctx, scope, limits.large)
	if errors.Is(err, errTooLarge) {
		scope.ignored = ignoredFolders(ctx, scope.roots)
		source, err = list(ctx, scope, limits.large)
	}
	if errors.Is(err, errTooLarge) {
		scope.modulesOnly = true
		source, err = list(ctx, scope, limits.tooLarge)
	}
	if err != nil {
		return nil, err
	}
	source.watcher = newWatcher()
	return source, nil
}

// A scope decides which originals are listed.
type scope struct {
	roots    []string // sorted, so that a root comes before those nested in it
	files    []string
	ancestor string
	required []string // what is never left out for size
	never    map[string]bool

	ignored     map[string]bool
	modulesOnly bool
}

func newScope(o Options) (scope, error) {
	if len(o.Modules) == 0 {
		return scope{}, errors.New("there is no module to copy")
	}
	s := scope{never: map[string]bool{}}
	for _, module := range o.Modules {
		if _, err := os.ReadDir(module); err != nil {
			return scope{}, err
		}
		s.roots = append(s.roots, rootAround(module))
	}
	slices.Sort(s.roots)
	s.roots = slices.Compact(s.roots)
	for _, file := range o.Files {
		if _, err := os.Stat(file); err == nil {
			s.files = append(s.files, filepath.Join(resolve(filepath.Dir(file)), filepath.Base(file)))
		}
	}
	s.required = slices.Concat(o.Modules, s.files, o.Needed)
	for _, folder := range o.Never {
		if folder = resolve(folder); !holdsAny(folder, o.Modules) {
			s.never[folder] = true
		}
	}
	var err error
	s.ancestor, err = commonAncestor(s.roots[0], slices.Concat(s.roots, s.files))
	return s, err
}

func (s scope) leavesOut(path string) bool {
	outside := s.modulesOnly && !insideAny(path, s.required)
	return (s.ignored[path] || outside) && !holdsAny(path, s.required)
}
