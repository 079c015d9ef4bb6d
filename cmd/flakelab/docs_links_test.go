package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

var (
	// localLink has a path and an anchor, either of which may be empty. A colon makes it a URL.
	localLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`^#+ +(.*)`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestDocsLinkToWhatExists(t *testing.T) {
	for _, p := range documentation(t) {
		for _, link := range brokenLinks(projectRoot, p) {
			t.Errorf("%s: %s", p.path, link)
		}
	}
}

func brokenLinks(root string, p page) (broken []string) {
	for _, link := range localLink.FindAllStringSubmatch(strings.Join(p.prose, "\n"), -1) {
		path, anchor := link[1], link[2]
		if path == "" {
			path = filepath.Base(p.path)
		}
		target := filepath.Join(root, filepath.Dir(p.path), path)
		if _, err := os.Stat(target); err != nil {
			broken = append(broken, path+" does not exist")
		} else if anchor != "" && !anchorsOf(target)[anchor] {
			broken = append(broken, fmt.Sprintf("%s has no heading for #%s", path, anchor))
		}
	}
	return broken
}

// anchorsOf returns the anchors that GitHub gives to the headings of a file.
func anchorsOf(file string) map[string]bool {
	markdown, _ := os.ReadFile(file) // a folder has none
	prose, _ := splitMarkdown(string(markdown))
	anchors := map[string]bool{}
	for _, line := range prose {
		if title := heading.FindStringSubmatch(line); title != nil {
			words := notInAnchors.ReplaceAllString(strings.ToLower(title[1]), "")
			anchors[strings.ReplaceAll(words, " ", "-")] = true
		}
	}
	return anchors
}

func TestDocsWithBrokenLinksAreCaught(t *testing.T) {
	root := testkit.Tree(t, `
-- docs/a.md --
# Top
[sound](#top) [sound](../b.md#whats-in-go-test) [sound](../docs) [sound](https://example.com/#x)
[broken](#bottom) [broken](../b.md#comment) [broken](b.md)
-- b.md --
## What's in *go test*?
~~~sh
# comment
~~~
`)
	p, err := parsePage("docs/a.md", testkit.Read(t, root, "docs/a.md"))
	testkit.Must(t, err)
	testkit.Equal(t, brokenLinks(root, p), []string{
		"a.md has no heading for #bottom", "../b.md has no heading for #comment", "b.md does not exist",
	})
}
