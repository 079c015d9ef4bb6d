// Package history reads the reports that CI has saved and says which tests are
// flaky, which were broken, and which way they are going. It keeps no store.
//
// One file is one run. Files are put in order by the times in them or, if some
// have none, by their names.
package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const maxTests = 2_000_000

// run is a file that has been read.
type run struct {
	path  string
	time  time.Time
	job   string
	empty bool
}

// observation is one test in one run. It is small, since there may be millions.
type observation struct {
	run                    int32
	passes, failures       int32
	signature              int32 // an index, or 0
	quarantined, failedJob bool
	// inherited is set if the test failed only because a subtest did.
	inherited bool
}

// packageRuns lists the runs that had a package, and stores its name once.
type packageRuns struct {
	name string
	runs []int32
}

type collector struct {
	result         *Result
	runs           []run
	tests          map[id][]observation
	signatures     []string
	signatureIndex map[string]int32
	packages       map[string]*packageRuns
}

// Read reads files, and folders with all below them. A file that cannot be read
// is named in the result and does not stop the rest.
func Read(ctx context.Context, paths []string, progress func(done, total int)) (*Result, error) {
	c := &collector{
		result: &Result{Format: 1, Tests: []*Test{}, FailedPackages: map[string]int{}},
		tests:  map[id][]observation{}, signatures: []string{""}, signatureIndex: map[string]int32{"": 0}, packages: map[string]*packageRuns{},
	}
	files, stems := c.find(paths), map[string]bool{}
	for i, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r, err := readFile(file.path)
		switch {
		case errors.Is(err, errNoReport) && !file.expected || errors.Is(err, errCompanion) && !slices.Contains(paths, file.path):
			c.result.Ignored++
		case err != nil:
			c.unreadable(file.path, err)
		case stems[stem(file.path)] && file.expected && !number.MatchString(filepath.Ext(file.path)):
			c.result.Notes = append(c.result.Notes, file.path+" is left out, as another format of a run that has been read.")
		default:
			stems[stem(file.path)] = true
			c.add(file.path, r)
		}
		if len(c.tests) > maxTests {
			return nil, fmt.Errorf("%s: there are more than the limit of %d different tests", file.path, maxTests)
		}
		progress(i+1, len(files))
	}
	if len(c.runs) == 0 && c.result.Unreadable != nil {
		return nil, c.result.Err()
	} else if len(c.runs) == 0 {
		return nil, fmt.Errorf("no report was found in %s", strings.Join(paths, ", "))
	}
	c.analyse()
	return c.result, nil
}

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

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
	if r.damaged > 0 {
		c.result.Notes = append(c.result.Notes, fmt.Sprintf("%s: events that are not valid JSON are left out (%d).", path, r.damaged))
	}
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
		if c.packages[test.pkg] == nil {
			c.packages[test.pkg] = &packageRuns{name: test.pkg}
		}
		p := c.packages[test.pkg]
		if test.pkg = p.name; len(p.runs) == 0 || int(p.runs[len(p.runs)-1]) != len(c.runs) {
			p.runs = append(p.runs, int32(len(c.runs)))
		}
		c.tests[test] = append(c.tests[test], observation{
			int32(len(c.runs)), attempts.passes, attempts.failures, c.signatureIndex[attempts.signature],
			attempts.quarantined, attempts.failedJob, hasFailedChild[test] && !attempts.ownFault,
		})
	}
	c.runs = append(c.runs, run{path: path, time: r.time, empty: len(r.results) == 0})
}
