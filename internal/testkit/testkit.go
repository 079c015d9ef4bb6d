// Package testkit holds the helpers that flakelab's own tests share.
package testkit

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
	_ "pgregory.net/rapid" // registers the flags set below
)

// Property tests are seeded, so that they cannot fail by chance. Another seed
// can still be tried with -rapid.seed.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}

// patience only turns a hang into a message; no passing test waits that long.
const patience = 2 * time.Minute

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test with a diff if got is not want.
func Equal[T any](t testing.TB, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// Contains fails the test unless text holds every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// WaitFor polls until done reports true.
func WaitFor(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// ProcessState returns a Linux process's state letter, or "" if it is gone.
func ProcessState(pid string) string {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	_, rest, _ := strings.Cut(string(stat), ") ")
	return rest[:min(1, len(rest))]
}

// WaitGone waits until each Linux process is gone or a zombie.
func WaitGone(t testing.TB, pids ...string) {
	t.Helper()
	for _, pid := range pids {
		WaitFor(t, "process "+pid+" to end", func() bool {
			state := ProcessState(pid)
			return state == "" || state == "Z"
		})
	}
}

// Tree writes a txtar archive into a new folder and returns the folder.
func Tree(t testing.TB, archive string) string {
	t.Helper()
	dir := t.TempDir()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		path := filepath.Join(dir, file.Name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Must(t, os.WriteFile(path, file.Data, 0o644))
	}
	return dir
}

// Read returns a file's text.
func Read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	Must(t, err)
	return string(data)
}
