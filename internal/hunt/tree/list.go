package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const blockSize = 4096

var errTooLarge = errors.New("too large to copy")

// A lister makes one attempt at listing a scope, and stops as soon as it is over its limit.
type lister struct {
	scope  scope
	limit  size
	source *Source
}

func list(ctx context.Context, scope scope, limit size) (*Source, error) {
	l := lister{scope, limit, &Source{top: &entry{}, omitted: map[string]bool{}}}
	for i, root := range scope.roots {
		if insideAny(root, scope.roots[:i]) {
			continue
		}
		if err := l.walk(ctx, l.folderFor(root), root); err != nil {
			return nil, l.explain(err, root)
		}
	}
	for _, file := range scope.files {
		if err := l.walk(ctx, l.folderFor(file), file); err != nil {
			return nil, l.explain(err, file)
		}
	}
	l.source.ancestor = l.source.top.children[nameInCopy(scope.ancestor)]
	return l.source, nil
}

func (l lister) explain(err error, folder string) error {
	if !errors.Is(err, errTooLarge) {
		return err
	}
	limit := fmt.Sprintf("%d files and folders", l.limit.entries)
	if l.source.size.bytes > l.limit.bytes {
		limit = fmt.Sprintf("%g GiB", float64(l.limit.bytes)/(1<<30))
	}
	return fmt.Errorf("%s is %w: tests run in a private copy, which may hold at most %s; "+
		"move large data out of the module, or into a folder that git ignores", folder, err, limit)
}

func nameInCopy(original string) string {
	if isFilesystemRoot(original) {
		return "root"
	}
	return filepath.Base(original)
}

// folderFor returns the folder in which an original belongs, and lists the folders that lead there.
func (l lister) folderFor(original string) *entry {
	if original == l.scope.ancestor {
		return l.source.top
	}
	folder := filepath.Dir(original)
	parent, name := l.folderFor(folder), nameInCopy(folder)
	if listed := parent.children[name]; listed != nil {
		return listed
	}
	return l.add(parent, name, &entry{original: folder, partial: true}, 0)
}

func (l lister) add(parent *entry, name string, e *entry, bytes int64) *entry {
	if parent.children == nil {
		parent.children = map[string]*entry{}
	}
	e.path = filepath.Join(parent.path, name)
	parent.children[name] = e
	blocks := max(1, (bytes+blockSize-1)/blockSize)
	l.source.size.bytes += blocks * blockSize
	l.source.size.entries++
	return e
}

// walk lists an original, and all that is below it, in parent.
func (l lister) walk(ctx context.Context, parent *entry, original string) error {
	name := nameInCopy(original)
	switch {
	case parent.children[name] != nil: // one of the single files lies in a root
	case name == ".git":
		return l.addRepository(ctx, parent)
	case l.scope.never[original]:
		l.source.omitted[original] = true
	case l.scope.leavesOut(original):
		l.source.omitted[original] = true
		l.source.leftOut = append(l.source.leftOut, original)
	default:
		return l.addOriginal(ctx, parent, name, original)
	}
	return nil
}

func (l lister) addOriginal(ctx context.Context, parent *entry, name, original string) error {
	info, err := os.Lstat(original)
	if err != nil || !canCopy(info) {
		return unlessUnreadable(err)
	}
	var children []fs.DirEntry
	if info.IsDir() {
		if children, err = os.ReadDir(original); err != nil {
			return unlessUnreadable(err)
		}
	}
	added := l.add(parent, name, &entry{original: original}, info.Size())
	if l.source.size.bytes > l.limit.bytes || l.source.size.entries > l.limit.entries {
		return errTooLarge
	}
	for _, child := range children {
		if err := l.walk(ctx, added, filepath.Join(original, child.Name())); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func canCopy(info fs.FileInfo) bool {
	return info.Mode().IsRegular() || info.IsDir() || info.Mode().Type() == fs.ModeSymlink
}

// unlessUnreadable drops an error which only says that an original is gone or may not be read.
func unlessUnreadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}
