package tree

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/testkit"
)

// The files have one size and one time, so that only their identity tells them apart.
const sample = "-- f --\n1\n-- g --\n2\n-- a/f --\n3\n-- a/a/f --\n4\n-- b/f --\n5\n-- b/a/g --\n6\n"

func TestRestoreUndoesAnything(t *testing.T) {
	bothWays(t, func(t *testing.T, survey func(string) *Source) {
		dir := checkout(t, sample)
		testkit.Must(t, os.Symlink("a/f", dir+"/link"))
		testkit.Must(t, os.Chmod(dir+"/g", 0o555))
		testkit.Must(t, os.Chmod(dir+"/b/a", 0o555))
		want, source, scratch := snapshot(dir), survey(dir), t.TempDir()
		names := append(slices.Sorted(maps.Keys(want)), "new", "a/new", "b/a/new", "new/f", "../beside")

		rapid.Check(t, func(t *rapid.T) {
			defer func() { _ = proc.RemoveAll(scratch + "/copy") }()
			tree, err := source.Copy(t.Context(), scratch+"/copy")
			if err != nil {
				t.Fatal(err)
			}
			_, root := tree.Roots()
			for range 3 {
				for range rapid.IntRange(0, 8).Draw(t, "changes") {
					changeSomething(t, root, names)
				}
				if !tree.Changed() && !maps.Equal(snapshot(root), want) {
					t.Fatal("a change went unseen")
				}
				if err := tree.Restore(); err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(want, snapshot(root)); diff != "" {
					t.Fatal(diff)
				}
				if top, _ := os.ReadDir(tree.dir); len(top) != 1 || tree.Changed() {
					t.Fatalf("still changed; the top folder holds %v", top)
				}
			}
		})
		testkit.Equal(t, snapshot(dir), want)
	})
}

// changeSomething ignores errors: a change that is impossible just now is no change.
func changeSomething(t *rapid.T, root string, names []string) {
	path := filepath.Join(root, rapid.SampledFrom(names).Draw(t, "path"))
	actions := []string{"write", "remove", "rename", "chmod", "mkdir", "remake", "link", "touch"}
	switch rapid.SampledFrom(actions).Draw(t, "action") {
	case "write":
		_ = os.WriteFile(path, []byte(rapid.SampledFrom([]string{"", "x\n", "longer"}).Draw(t, "text")), 0o644)
	case "remove":
		_ = os.RemoveAll(path)
	case "rename":
		_ = os.Rename(path, filepath.Join(root, rapid.SampledFrom(names).Draw(t, "to")))
	case "chmod":
		_ = os.Chmod(path, rapid.SampledFrom([]os.FileMode{0, 0o500, 0o777}).Draw(t, "mode"))
	case "mkdir":
		_ = os.MkdirAll(path, 0o755)
	case "remake":
		_ = os.RemoveAll(path)
		_ = os.Mkdir(path, 0o755)
	case "link":
		_ = os.RemoveAll(path)
		_ = os.Symlink("b", path)
	case "touch":
		_ = os.Chtimes(path, madeUpTime, madeUpTime)
	}
}

func TestReadingIsNoChange(t *testing.T) {
	bothWays(t, func(t *testing.T, survey func(string) *Source) {
		dir := checkout(t, sample+"-- script --\n#!/bin/sh\ncat f\n")
		testkit.Must(t, os.Chmod(dir+"/script", 0o755))
		tree, root := copied(t, survey(dir))
		testkit.Equal(t, snapshot(root), snapshot(dir))
		testkit.Equal(t, run(t, root, root+"/script"), "1")
		testkit.Equal(t, tree.Changed(), false)
	})
}

func TestRestoreMakesTheWholeFolderAgain(t *testing.T) {
	bothWays(t, func(t *testing.T, survey func(string) *Source) {
		dir := checkout(t, sample)
		tree, root := copied(t, survey(dir))
		testkit.Must(t, os.RemoveAll(tree.dir))
		restore(t, tree)
		testkit.Equal(t, snapshot(root), snapshot(dir))
	})
}

func TestRestoreNeverWritesThroughALink(t *testing.T) {
	bothWays(t, func(t *testing.T, survey func(string) *Source) {
		dir, outside := checkout(t, sample), checkout(t, sample)
		before := snapshot(outside)
		tree, root := copied(t, survey(dir))
		for _, name := range []string{"/a", "/f"} {
			testkit.Must(t, os.RemoveAll(root+name))
			testkit.Must(t, os.Symlink(outside+name, root+name))
		}
		// The user does the same to another folder, so that its copy comes back as a link.
		testkit.Must(t, os.RemoveAll(root+"/b"))
		testkit.Must(t, os.RemoveAll(dir+"/b"))
		testkit.Must(t, os.Symlink(outside+"/b", dir+"/b"))
		restore(t, tree)
		testkit.Equal(t, snapshot(outside), before)
	})
}

func TestRestoreTakesOriginalsAsTheyAreNow(t *testing.T) {
	bothWays(t, func(t *testing.T, survey func(string) *Source) {
		dir := checkout(t, sample)
		tree, root := copied(t, survey(dir))
		put(t, dir+"/f", "edited")
		for _, name := range []string{"/g", "/a", "/b"} {
			testkit.Must(t, os.RemoveAll(dir+name))
			testkit.Must(t, os.RemoveAll(root+name))
		}
		put(t, dir+"/b", "now a file")
		put(t, root+"/f", "the test's")
		restore(t, tree)
		testkit.Equal(t, files(root), "b f")
		testkit.Equal(t, testkit.Read(t, root, "f"), "edited")
	})
}

func TestTreesAreIndependent(t *testing.T) {
	dir := checkout(t, sample)
	source, want := surveyed(t, Options{Modules: []string{dir}}), snapshot(dir)
	for i := range 4 {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			tree, root := copied(t, source)
			for range 20 {
				put(t, root+"/a/f", "edited")
				asked := make(chan bool)
				go func() { asked <- tree.Changed() }()
				restore(t, tree)
				<-asked
				testkit.Equal(t, snapshot(root), want)
			}
			testkit.Equal(t, snapshot(dir), want)
		})
	}
}
