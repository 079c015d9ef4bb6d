package patch

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// change is the files that a patch touches, by their paths.
type change map[string]*sourceFile

func (c change) file(path string) (_ *sourceFile, err error) {
	if c[path] == nil {
		c[path], err = readSource(path)
	}
	return c[path], err
}

func (c change) addSleeps(sleeps []sleep) error {
	var counters []string
	for _, s := range sleeps {
		file, err := c.file(s.at.Path)
		if err != nil {
			return err
		}
		taken := file.takenNames()
		for _, counter := range counters {
			taken[counter] = true
		}
		counter := freeName("flakeHits", taken)
		if s.first > 0 {
			counters = append(counters, counter)
		}
		if err := file.addSleep(s, counter); err != nil {
			return err
		}
	}
	return nil
}

func (c change) texts() map[string][]byte {
	texts := map[string][]byte{}
	for path, file := range c {
		texts[path], _ = file.edited()
	}
	return texts
}

// inOldLines returns an outcome of the changed files with its failures at the lines
// of the user's, which is where a recipe knows them.
func (c change) inOldLines(o trial.Outcome) trial.Outcome {
	o.Failures = slices.Clone(o.Failures)
	for i, f := range o.Failures {
		if file := c[f.At.Path]; file != nil {
			if _, oldLines := file.edited(); f.At.Number >= 1 && f.At.Number <= len(oldLines) {
				o.Failures[i].At.Number = oldLines[f.At.Number-1]
			}
		}
	}
	return o
}

// diff returns the change as git diff would print it in root.
func (c change) diff(root string) (string, error) {
	var out strings.Builder
	for _, path := range slices.Sorted(maps.Keys(c)) {
		name, err := filepath.Rel(root, path)
		if err != nil || !filepath.IsLocal(name) {
			return "", fmt.Errorf("a patch cannot change %s, which is outside the repository", gotest.Shown(path))
		}
		oldName, newName := gitName("a/", name), gitName("b/", name)
		edited, _ := c[path].edited()
		_, body, _ := bytes.Cut(diff.Diff(oldName, []byte(c[path].text), newName, edited), []byte("\n"))
		// With git's own header, git apply reads the names from the root in any folder.
		fmt.Fprintf(&out, "diff --git %s %s\n%s", oldName, newName, body)
	}
	return out.String(), nil
}

// gitName quotes a name that patch would cut short or misread.
func gitName(prefix, name string) string {
	name = prefix + filepath.ToSlash(name)
	if strings.ContainsAny(name, " \t\r\n\"\\") {
		return strconv.Quote(name)
	}
	return name
}
