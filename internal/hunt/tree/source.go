// Package tree makes private copies of a user's checkout, in which builds and
// tests run so that the checkout is never written.
//
// [Survey] lists what to copy, [Source.Copy] makes a copy, and [Tree.Restore]
// undoes what a test did to it. The list is fixed, but contents are read when
// they are needed: an original that the user has edited or deleted since the
// survey is taken as it is then.
//
// A copy is not a sandbox. A test still reaches the rest of the machine by an
// absolute path, or through a symbolic link that leads outside.
package tree

import (
	"path/filepath"
	"slices"
	"strings"
)

// Options says what to copy. All paths are absolute.
type Options struct {
	Modules []string // symlink-free folders of the main modules and of modules replaced by a local folder
	Files   []string // single files that must be there too, such as go.work; missing ones are passed over
	Needed  []string // folders and files that the build reads; never left out for size
	Never   []string // folders that are not copied, such as caches, unless they hold a module
}

// Source is the list of what a copy holds.
type Source struct {
	top      *entry          // the folder given to Copy
	ancestor *entry          // its one child: the common ancestor of everything copied
	omitted  map[string]bool // originals that are not copied, although their folder is
	leftOut  []string
	size     size
	watcher  *watcher
}

// An entry is a file, link or folder of a copy. All trees share it, so it does not change after the survey.
type entry struct {
	path     string // relative to the folder given to Copy
	original string // empty if the entry is made up
	text     string // of a made-up file; a made-up entry without text is a folder
	partial  bool   // a folder that is only there to lead to what is copied
	children map[string]*entry
}

// Bytes returns the disk use of one copy, with each entry rounded up to 4 KiB.
func (s *Source) Bytes() int64 { return s.size.bytes }

// Entries returns the number of files, links and folders in one copy.
func (s *Source) Entries() int { return s.size.entries }

// LeftOut returns the folders that were left out because the checkout is large.
// If only the modules are copied, it also names the files that lie beside them.
func (s *Source) LeftOut() []string { return slices.Clone(s.leftOut) }

// Close stops watching the copies. They stay on disk and can still be restored, more slowly.
func (s *Source) Close() { s.watcher.close() }

// covers reports whether a path, which need not exist, lies inside what is copied.
func (s *Source) covers(original string) bool {
	relative, ok := below(s.ancestor.original, original)
	if !ok || relative == "." {
		return ok
	}
	folder := s.ancestor
	for name := range strings.SplitSeq(relative, string(filepath.Separator)) {
		child := folder.children[name]
		if child == nil {
			return !folder.partial && !s.omitted[filepath.Join(folder.original, name)]
		}
		folder = child
	}
	return true
}
