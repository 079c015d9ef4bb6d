// Package history reads the reports that CI has saved and says which tests are
// flaky, which were broken, and which way they are going. It keeps no store.
//
// One file is one run. Files are put in order by the times in them or, if some
// have none, by their names.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const maxTests = 2_000_000

// run is a file that has been read.
type run struct {
	path string
	time time.Time
	job  string
}

// observation is one test in one run. It is small, since there may be millions.
type observation struct {
	run              int32
	passes, failures int32
	signature        int32 // an index, or 0
	quarantined      bool
	// inherited is set if the test failed only because a subtest did.
	inherited bool
}

type collector struct {
	result         *Result
	runs           []run
	tests          map[id][]observation
	signatures     []string
	signatureIndex map[string]int32
	packages       map[string]string // so that each name is stored once
}

// Read reads files, and folders with all below them. A file that cannot be read
// is named in the result and does not stop the rest.
func Read(ctx context.Context, paths []string, progress func(done, total int)) (*Result, error) {
	c := &collector{
		result: &Result{Format: 1, Tests: []*Test{}, FailedPackages: map[string]int{}},
		tests:  map[id][]observation{}, signatures: []string{""}, signatureIndex: map[string]int32{"": 0}, packages: map[string]string{},
	}
	files := c.find(paths)
	for i, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r, err := readFile(file.path)
		switch {
		case errors.Is(err, errNoReport) && !file.expected:
			c.result.Ignored++
		case err != nil:
			c.unreadable(file.path, err)
		default:
			c.add(file.path, r)
		}
		if len(c.tests) > maxTests {
			return nil, fmt.Errorf("%s: there are more than the limit of %d different tests", file.path, maxTests)
		}
		progress(i+1, len(files))
	}
	if len(c.runs) == 0 && c.result.Unreadable == nil {
		return nil, fmt.Errorf("no report was found in %s", strings.Join(paths, ", "))
	}
	c.analyse()
	return c.result, nil
}

func (c *collector) unreadable(path string, err error) {
	c.result.Unreadable = append(c.result.Unreadable, fmt.Sprintf("%s: %v", path, err))
}

// candidate is a file that may hold a report. It is expected to if the user
// named it, or its name ends like a report's.
type candidate struct {
	path     string
	expected bool
}

func (c *collector) find(paths []string) (files []candidate) {
	seen := map[string]bool{}
	for _, root := range paths {
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root += string(filepath.Separator) // so that a link to a folder is followed
		}
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			absolute, _ := filepath.Abs(path)
			switch {
			case err != nil:
				c.unreadable(path, errors.Unwrap(err))
			case path != root && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
				return fs.SkipDir
			case entry.IsDir() || seen[absolute] || path != root && (strings.HasPrefix(entry.Name(), ".") || !isFile(path)):
			default:
				seen[absolute] = true
				ending := strings.ToLower(filepath.Ext(path))
				files = append(files, candidate{path, path == root || slices.Contains([]string{".xml", ".trx", ".json", ".jsonl", ".ndjson"}, ending)})
			}
			return nil
		})
	}
	return files
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular() // a broken link is reported when it is opened
}

func (c *collector) add(path string, r *report) {
	c.result.Cached += r.cached
	if r.cutOff {
		c.result.CutOff = append(c.result.CutOff, path)
	}
	for _, pkg := range r.failedPackages {
		c.result.FailedPackages[pkg]++
	}
	hasFailedChild := map[id]bool{}
	for test, attempts := range r.results {
		for name := test.name; attempts.failures > 0 && strings.Contains(name, "/"); {
			name = name[:strings.LastIndexByte(name, '/')]
			hasFailedChild[id{test.pkg, name}] = true
		}
	}
	for test, attempts := range r.results {
		if _, known := c.signatureIndex[attempts.signature]; !known {
			c.signatureIndex[attempts.signature] = int32(len(c.signatures))
			c.signatures = append(c.signatures, attempts.signature)
		}
		if _, known := c.packages[test.pkg]; !known {
			c.packages[test.pkg] = test.pkg
		}
		test.pkg = c.packages[test.pkg]
		c.tests[test] = append(c.tests[test], observation{
			int32(len(c.runs)), attempts.passes, attempts.failures, c.signatureIndex[attempts.signature],
			attempts.quarantined, hasFailedChild[test] && !attempts.ownFault,
		})
	}
	c.runs = append(c.runs, run{path, r.time, jobOf(path)})
}

var (
	number = regexp.MustCompile(`\d+`)
	// serial matches what changes from build to build: hashes and numbers, but
	// not a version such as 1.25.
	serial = regexp.MustCompile(`\d+(\.\d+)+|\b[0-9a-f]{7,}\b|\d+`)
)

// jobOf guesses the matrix job from a path: run-12/windows.xml is of the same
// job as run-13/windows.xml.
func jobOf(path string) string {
	return serial.ReplaceAllStringFunc(filepath.ToSlash(strings.TrimSuffix(path, filepath.Ext(path))), func(match string) string {
		if strings.Contains(match, ".") {
			return match
		}
		return "*"
	})
}

// chronology returns each run's place in time.
func (c *collector) chronology() (place []int) {
	timed := !slices.ContainsFunc(c.runs, func(r run) bool { return r.time.IsZero() })
	order, names := make([]int, len(c.runs)), make([]string, len(c.runs))
	for i, r := range c.runs {
		// Padding puts build-9 before build-10.
		order[i], names[i] = i, number.ReplaceAllStringFunc(r.path, func(n string) string { return fmt.Sprintf("%020s", n) })
	}
	slices.SortFunc(order, func(a, b int) int {
		if timed && !c.runs[a].time.Equal(c.runs[b].time) {
			return c.runs[a].time.Compare(c.runs[b].time)
		}
		return cmp.Compare(names[a], names[b])
	})
	place = make([]int, len(order))
	for at, i := range order {
		place[i] = at
	}
	return place
}
