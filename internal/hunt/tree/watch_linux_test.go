package tree

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/flakelab/flakelab/internal/testkit"
)

func watched(t *testing.T, source *Source) (tree *Tree, root string) {
	t.Helper()
	tree, root = copied(t, source)
	if tree.watch.events().incomplete {
		t.Skip("inotify is not available")
	}
	return tree, root
}

func TestAWriteThatKeepsSizeAndTimeIsUndone(t *testing.T) {
	dir := checkout(t, sample)
	tree, root := watched(t, surveyed(t, Options{Modules: []string{dir}}))
	put(t, root+"/a/f", "x\n")
	testkit.Must(t, os.Chtimes(root+"/a/f", longAgo, longAgo))
	testkit.Equal(t, len(tree.foldersToCompare(tree.watch.events())), 1)
	restore(t, tree)
	testkit.Equal(t, snapshot(root), snapshot(dir))
	testkit.Equal(t, len(tree.foldersToCompare(tree.watch.events())), 0)
}

func TestAFolderMovedAwayIsNoLongerWatched(t *testing.T) {
	tree, root := watched(t, surveyed(t, Options{Modules: []string{checkout(t, sample)}}))
	away := t.TempDir() + "/away"
	testkit.Must(t, os.Rename(root+"/a", away))
	restore(t, tree)
	put(t, away+"/a/f", "edited")
	testkit.Equal(t, tree.Changed(), false)
}

func TestOverflowInOneTreeHidesNothingInAnother(t *testing.T) {
	dir := checkout(t, sample)
	source := surveyed(t, Options{Modules: []string{dir}})
	_, busyRoot := watched(t, source)
	idle, _ := watched(t, source)
	tree, root := watched(t, source)
	queue, err := strconv.Atoi(strings.TrimSpace(testkit.Read(t, "/proc/sys/fs/inotify/max_queued_events")))
	if err != nil || queue > 1<<20 {
		t.Skip("the queue is too long to fill")
	}
	for range queue/2 + 1 { // two files, since equal events in a row are merged
		testkit.Must(t, os.Chmod(busyRoot+"/f", 0o600))
		testkit.Must(t, os.Chmod(busyRoot+"/g", 0o600))
	}
	testkit.Must(t, os.RemoveAll(root+"/a/a"))
	testkit.Must(t, os.Mkdir(root+"/a/a", 0o755))
	testkit.Equal(t, tree.watch.events().incomplete, true)
	testkit.Equal(t, idle.Changed(), false)
	restore(t, tree)
	testkit.Equal(t, snapshot(root), snapshot(dir))

	testkit.Equal(t, tree.watch.events().incomplete, false)
	put(t, root+"/a/a/new", "")
	testkit.Equal(t, tree.Changed(), true)
}

func TestSpecialAndUnreadableEntriesArePassedOver(t *testing.T) {
	dir := checkout(t, "-- go.mod --\n")
	testkit.Must(t, unix.Mkfifo(dir+"/pipe", 0o644))
	if os.Getuid() != 0 {
		testkit.Must(t, os.WriteFile(dir+"/file", nil, 0))
		testkit.Must(t, os.Mkdir(dir+"/folder", 0))
	}
	tree, root := copyOf(t, dir)
	testkit.Equal(t, len(snapshot(root)), 2)
	testkit.Equal(t, tree.Changed(), false)
}
