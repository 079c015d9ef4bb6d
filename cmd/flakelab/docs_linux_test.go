package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	localLink  = regexp.MustCompile(`\]\(([^):#]+)[)#]`)
)

// checkout copies the project into a git repository of its own.
func checkout(t *testing.T) string {
	dir := t.TempDir()
	testkit.Must(t, filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		rel, _ := filepath.Rel("../..", path)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (rel == ".git" || rel == "bin" || rel == "dist" || entry.Name() == ".flakelab"):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(dir, rel), 0o755)
		}
		return os.WriteFile(filepath.Join(dir, rel), []byte(testkit.Read(t, path)), 0o644)
	}))
	return dir
}

// TestDocumentedCommands runs every sh block of every page, a page at a time.
// See testdata/small.sh for how long commands are made short.
func TestDocumentedCommands(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	lessons, _ := filepath.Glob("../../workshop/lessons/*.md")
	for _, page := range append(append(pages, lessons...), "../../README.md", "../../CHANGELOG.md") {
		text, script := testkit.Read(t, page), ""
		for _, link := range localLink.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link[1])
			}
		}
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			script += block[1]
		}
		if script == "" {
			continue
		} else if strings.Contains(page, "lessons") {
			script = "flakelab workshop init class\ncd class\n" + script
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), "bash", "-c", testkit.Read(t, "testdata/small.sh")+script)
			cmd.Dir = checkout(t)
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
