// Package logged finds the failures of a log in today's code. A log is data: it can choose
// among the user's tests, and give them an order, a time of day and the race detector.
package logged

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/history"
	"github.com/flakelab/flakelab/internal/hunt/search"
	"github.com/flakelab/flakelab/internal/hunt/symptom"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Failure is one of a log, and where to look for it.
type Failure struct {
	history.Failure
	Symptom symptom.Symptom
	// Candidates has the tests that it can be of. Without any, Obstacle says why.
	Candidates []Candidate
	Obstacle   string
}

// Candidate is a top-level test, with what the log shows of its run.
type Candidate struct {
	Package string
	search.Clue
}

// module is the user's packages.
type module struct {
	packages []gotest.Package
	paths    []string // of the main modules
	parsed   map[string][]gotest.Func
}

// Locate looks for failures in the packages that match. It is an error if none is there.
func Locate(ctx context.Context, tool gotest.Tool, patterns []string, failures []history.Failure) ([]*Failure, error) {
	packages, err := tool.Find(ctx, patterns)
	if err != nil {
		return nil, err
	}
	m := module{packages: packages, parsed: map[string][]gotest.Func{}}
	for _, p := range packages {
		if p.Module != nil && !slices.Contains(m.paths, p.Module.Path) {
			m.paths = append(m.paths, p.Module.Path)
		}
	}
	if m.paths == nil {
		return nil, errors.New("there is no package here; run flakelab inside the Go module that the log is of")
	}
	var all []*Failure
	for _, f := range failures {
		located := m.locate(f)
		if !slices.ContainsFunc(all, located.isSameAs) {
			all = append(all, located)
		}
	}
	if !slices.ContainsFunc(all, func(f *Failure) bool { return f.Candidates != nil }) {
		return nil, fmt.Errorf("nothing that failed in the log is here: %s", all[0].Obstacle)
	}
	return all, nil
}

func (f *Failure) isSameAs(other *Failure) bool {
	return f.Package == other.Package && f.Test == other.Test && f.Symptom.Key() == other.Symptom.Key()
}

func (m module) locate(logged history.Failure) *Failure {
	f := &Failure{Failure: logged, Symptom: symptom.Read(logged.Text, m.paths)}
	packages := m.packages
	// These two are what go calls a package outside a module.
	if f.Package == "command-line-arguments" || strings.HasPrefix(f.Package, "_/") {
		f.Package = ""
	}
	if f.Package != "" {
		packages = slices.DeleteFunc(slices.Clone(packages), func(p gotest.Package) bool { return p.ImportPath != f.Package })
	}
	if len(packages) == 0 {
		f.Obstacle = fmt.Sprintf("%s is of another module than %s, or is not among the packages selected", f.Package, trial.Listed(m.paths))
		return f
	}
	f.Candidates = m.candidates(f, likeliest(m.holding(f, packages), f.Text))
	switch {
	case len(f.Candidates) == 1:
		f.Package = f.Candidates[0].Package
		if f.Test == "" {
			f.Test = fullNameIn(f.Text, f.Candidates[0].Test)
		}
	case f.Candidates != nil:
	case f.Test != "":
		f.Obstacle = fmt.Sprintf("%s has no test %s; the log may be of another module, or need build tags after --", cmp.Or(f.Package, trial.Listed(m.paths)), trial.TopLevel(f.Test))
	default:
		f.Obstacle = "it names no test or test file of " + trial.Listed(m.paths)
	}
	return f
}

func (m module) testsOf(p gotest.Package) []gotest.Func {
	if _, isParsed := m.parsed[p.ImportPath]; !isParsed {
		source, _ := p.ParseTests() // the hunt reports a file that cannot be read
		m.parsed[p.ImportPath] = source.Funcs
	}
	return m.parsed[p.ImportPath]
}

func (m module) holding(f *Failure, packages []gotest.Package) []gotest.Package {
	return slices.DeleteFunc(slices.Clone(packages), func(p gotest.Package) bool { return len(m.testsMeant(f, p)) == 0 })
}

// testsMeant goes by the best that the log has: a result, a name in its text, a test
// file, or only the package.
func (m module) testsMeant(f *Failure, p gotest.Package) []gotest.Func {
	all := m.testsOf(p)
	where := func(isMeant func(gotest.Func) bool) []gotest.Func {
		return slices.DeleteFunc(slices.Clone(all), func(test gotest.Func) bool { return !isMeant(test) })
	}
	if f.Test != "" {
		return where(func(test gotest.Func) bool { return test.Name == trial.TopLevel(f.Test) })
	}
	names := testName.FindAllString(f.Text, -1)
	if named := where(func(test gotest.Func) bool { return slices.Contains(names, test.Name) }); len(named) > 0 {
		return named
	}
	files := testFile.FindAllString(f.Text, -1)
	if inFile := where(func(test gotest.Func) bool { return slices.Contains(files, filepath.Base(test.Pos.Filename)) }); len(inFile) > 0 {
		return inFile
	}
	isNamed := func(file string) bool { return slices.Contains(files, file) }
	if f.Package != "" || slices.ContainsFunc(slices.Concat(p.TestGoFiles, p.XTestGoFiles), isNamed) {
		return all
	}
	return nil
}

var (
	testName = regexp.MustCompile(`\b(Test|Example|Fuzz)[\p{L}\d_]*`)
	testFile = regexp.MustCompile(`[\w.-]+_test\.go`)
)

// fullNameIn returns the subtest that a text says has failed, or else the test.
func fullNameIn(text, test string) string {
	named := regexp.MustCompile(`(?:--- FAIL|Test):\s+(`+regexp.QuoteMeta(test)+`/\S+)`).FindAllStringSubmatch(text, -1)
	if named == nil {
		return test
	}
	return named[len(named)-1][1]
}

// likeliest chooses among packages with tests of the same name, by the paths in a text.
func likeliest(packages []gotest.Package, text string) (best []gotest.Package) {
	text = strings.ReplaceAll(text, `\`, "/")
	most := 0
	for _, p := range packages {
		parts := 0
		for _, file := range slices.Concat(p.TestGoFiles, p.XTestGoFiles) {
			parts = max(parts, partsIn(text, filepath.Join(p.Dir, file)))
		}
		if parts > most {
			most, best = parts, nil
		}
		if parts == most {
			best = append(best, p)
		}
	}
	return best
}

// partsIn counts how many of the last parts of a path a text has.
func partsIn(text, path string) (count int) {
	parts := strings.Split(filepath.ToSlash(path), "/")
	for count < len(parts) && strings.Contains(text, strings.Join(parts[len(parts)-1-count:], "/")) {
		count++
	}
	return count
}

func (m module) candidates(f *Failure, packages []gotest.Package) (candidates []Candidate) {
	for _, p := range packages {
		for _, test := range m.testsMeant(f, p) {
			candidates = append(candidates, Candidate{p.ImportPath, search.Clue{
				Test: test.Name, Order: m.orderOf(f, p), Running: f.Running, Race: f.Race, Began: f.Began, Stacks: f.Symptom.Stacks(),
			}})
		}
	}
	return candidates
}

func (m module) orderOf(f *Failure, p gotest.Package) []string {
	if f.Order != nil || f.Shuffle == nil {
		return f.Order
	}
	var tests, others []string
	for _, test := range m.testsOf(p) {
		if strings.HasPrefix(test.Name, "Test") {
			tests = append(tests, test.Name)
		} else {
			others = append(others, test.Name)
		}
	}
	return append(gotest.Shuffled(tests, *f.Shuffle), others...)
}
