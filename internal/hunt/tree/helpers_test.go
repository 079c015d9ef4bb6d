package tree

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestMain(m *testing.M) {
	proc.ServeRole()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Exit(m.Run())
}

var longAgo = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)

// checkout writes an archive whose entries are all old, so that any later write changes their time.
func checkout(t *testing.T, archive string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs permission bits and symbolic links")
	}
	dir := resolve(testkit.Tree(t, archive))
	t.Cleanup(func() { _ = proc.RemoveAll(dir) })
	testkit.Must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		return os.Chtimes(path, longAgo, longAgo)
	}))
	return dir
}

func surveyed(t *testing.T, o Options) *Source {
	t.Helper()
	source, err := Survey(t.Context(), o)
	testkit.Must(t, err)
	t.Cleanup(source.Close)
	return source
}

func copied(t *testing.T, source *Source) (tree *Tree, root string) {
	t.Helper()
	dir := filepath.Join(resolve(t.TempDir()), "copy")
	t.Cleanup(func() { testkit.Must(t, proc.RemoveAll(dir)) })
	tree, err := source.Copy(t.Context(), dir)
	testkit.Must(t, err)
	_, root = tree.Roots()
	return tree, root
}

func copyOf(t *testing.T, modules ...string) (tree *Tree, root string) {
	t.Helper()
	return copied(t, surveyed(t, Options{Modules: modules}))
}

// bothWays runs a test with the watcher and without it.
func bothWays(t *testing.T, test func(t *testing.T, survey func(module string) *Source)) {
	for _, way := range []string{"watched", "compared"} {
		t.Run(way, func(t *testing.T) {
			test(t, func(module string) *Source {
				source := surveyed(t, Options{Modules: []string{module}})
				if way == "compared" {
					source.Close()
				}
				return source
			})
		})
	}
}

// snapshot describes every entry below dir.
func snapshot(dir string) map[string]string {
	entries := map[string]string{}
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		name, _ := below(dir, path)
		if err != nil {
			entries[name] = err.Error()
		} else if target, err := os.Readlink(path); err == nil {
			entries[name] = "link to " + target
		} else {
			text, _ := os.ReadFile(path)
			entries[name] = fmt.Sprintf("%v %v %q", info.Mode(), info.ModTime(), text)
		}
		return nil
	})
	return entries
}

// files names the files below dir, apart from git's own.
func files(dir string) string {
	var names []string
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, _ error) error {
		if name, _ := below(dir, path); !e.IsDir() && !strings.Contains(name, ".git/") {
			names = append(names, name)
		}
		return nil
	})
	return strings.Join(names, " ")
}

func put(t *testing.T, path, text string) {
	t.Helper()
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
}

func restore(t *testing.T, tree *Tree) {
	t.Helper()
	testkit.Equal(t, tree.Changed(), true)
	testkit.Must(t, tree.Restore())
	testkit.Equal(t, tree.Changed(), false)
}

func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	output, err := proc.Output(t.Context(), proc.Command{Args: args, Dir: dir, Env: []string{"GOWORK=", "GOFLAGS="}})
	testkit.Must(t, err)
	return strings.TrimSpace(string(output))
}

func git(t *testing.T, dir, args string) string {
	t.Helper()
	const settings = "-c user.name=n -c user.email=n@example.com -c protocol.file.allow=always -c maintenance.auto=false"
	return run(t, dir, strings.Fields("git "+settings+" "+args)...)
}

func commitAll(t *testing.T, dir string) {
	t.Helper()
	git(t, dir, "init")
	git(t, dir, "add .")
	git(t, dir, "commit -m first")
}
