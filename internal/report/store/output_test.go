package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestAPageReplacesOnlyAPage(t *testing.T) {
	for _, c := range []struct {
		name, text string
		isReplaced bool
	}{
		{"a page", render.PageStart + "<html>", true},
		{"a page with carriage returns", strings.ReplaceAll(render.PageStart, "\n", "\r\n"), true},
		{"an empty file", "", true},
		{"someone else's page", "<!doctype html>\n<html>", false},
		{"a report in Markdown", render.Marker + "\n# Results\n", false},
		{"a record", `{"format": 1, "flakelab": "v1"}`, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "page.html")
			testkit.Must(t, os.WriteFile(path, []byte(c.text), 0o644))
			err := WritePage(path, render.Document{Title: "new"})
			testkit.Equal(t, err == nil, c.isReplaced)
			testkit.Equal(t, testkit.Read(t, path) != c.text, c.isReplaced)
		})
	}
}

func TestAPageNeedsThePathOfAFile(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, Page.Check(filepath.Join(dir, "new", "page.html")))
	refused := []string{dir, dir + "/new/", dir + "/new/.."}
	if link := filepath.Join(dir, "link"); os.Symlink("missing/page.html", link) == nil {
		refused = append(refused, link)
	}
	for _, path := range refused {
		if Page.Check(path) == nil {
			t.Errorf("%s was accepted", path)
		}
	}
}
