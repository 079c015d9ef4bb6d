package gate

import (
	"fmt"
	"slices"

	"github.com/flakelab/flakelab/internal/gate/directive"
	"github.com/flakelab/flakelab/internal/gotest"
)

// readSuite reads a package's tests and directives from its source.
func (j *job) readSuite(p gotest.Package) (*suite, error) {
	source, unparsed := p.ParseTests()
	if unparsed != nil {
		// Most likely go test will report a build failure, but a newer Go may accept it.
		s := j.newSuite(p.ImportPath, nil, nil)
		s.hasUnknownTests = true
		if directive.Mentioning(p.Dir, slices.Concat(p.TestGoFiles, p.XTestGoFiles)) != nil {
			s.unreadDirectives = unparsed
		}
		return s, nil
	}
	directives, err := directive.Read(p, source)
	s := j.newSuite(p.ImportPath, source.Funcs, directives)
	s.hasMain, s.hasUnknownTests = source.HasMain, j.flags.On("overlay")
	return s, err
}

// newSuite chooses a package's tests, and gives each its policy.
func (j *job) newSuite(importPath string, funcs []gotest.Func, directives map[string]directive.Set) *suite {
	s := &suite{
		importPath: importPath, runPattern: j.runPattern, policy: policy{j.Attempts, j.AllowFlaky},
		byName: map[string]*Test{}, beforeAFailure: map[string]bool{}, only: map[string][]string{}, except: map[string][]string{},
	}
	for _, f := range funcs {
		if !j.selects(f.Name) {
			continue
		}
		s.selected = append(s.selected, f.Name)
		quarantines := j.inForce(f, directives[f.Name].Quarantines)
		if j.Quarantine == Only && quarantines == nil {
			continue
		}
		t := s.test(f.Name)
		t.Where = directive.FileAndLine(f.Pos)
		if attempts := directives[f.Name].Attempts; attempts > 0 {
			t.limit, t.Allowed = attempts, true
		}
		for _, q := range quarantines {
			s.apply(q, f.Name, j.Quarantine)
		}
	}
	return s
}

// selects reports whether the user's -run and -skip leave a test or a subtest.
func (j *job) selects(test string) bool { return j.runPattern.Runs(test) && !j.skipPattern.Skips(test) }

// inForce returns the quarantines that bear on this job, and notes those that have expired.
func (j *job) inForce(f gotest.Func, all []directive.Quarantine) (current []directive.Quarantine) {
	for _, q := range all {
		switch name := q.NameIn(f.Name); {
		case !j.selects(name):
		case q.HasExpired(j.result.Started):
			j.note("%s: the quarantine of %s ended on %s, so it counts again.", directive.FileAndLine(q.At), name, q.LastDay())
		default:
			current = append(current, q)
		}
	}
	// That of the whole test covers those of its subtests.
	if i := slices.IndexFunc(current, func(q directive.Quarantine) bool { return q.Subtest == "" }); i >= 0 {
		return current[i : i+1]
	}
	return current
}

func (s *suite) apply(q directive.Quarantine, test string, mode Quarantine) {
	name := q.NameIn(test)
	if mode == Exclude {
		t := s.test(name)
		t.Verdict, t.Why, t.Where = Quarantined, q.Reason, directive.FileAndLine(q.At)
		if !q.Until.IsZero() {
			t.Why += fmt.Sprintf(" (until %s)", q.LastDay())
		}
	}
	switch {
	case q.Subtest == "":
	case mode == Exclude:
		s.except[test] = append(s.except[test], name)
	case mode == Only:
		s.only[test], s.expected = append(s.only[test], name), append(s.expected, name)
	default:
		s.expected = append(s.expected, name)
	}
}
