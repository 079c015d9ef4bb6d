package gate

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/flakelab/flakelab/internal/gate/directive"
	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/proc"
)

// What a scripted test does, with a letter for each time that it is reached. The last letter repeats.
const (
	passes    = 'p'
	fails     = 'f'
	skips     = 's'
	exits     = 'x' // it ends the process
	isMissing = '-' // a subtest that is not started this time
)

type scriptedTest struct {
	name, letters string
	subtests      []*scriptedTest
	directives    directive.Set
	reached       int
}

type scriptedPackage struct {
	name  string
	tests []*scriptedTest
}

// happening is a result that the scripted go test has really had.
type happening struct {
	pkg, test, result string
	process           int
}

// scriptedGo stands in for go test. It obeys -run, -skip and -count.
type scriptedGo struct {
	packages []scriptedPackage

	mu                  sync.Mutex
	happened            []happening
	commands, processes int
}

func (g *scriptedGo) test(_ context.Context, packages []string, flags gotest.Flags, to gotest.Listener) (proc.Exit, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.commands++
	var exit proc.Exit
	for _, p := range g.packages {
		if !slices.Contains(packages, p.name) && packages[0] != "./..." {
			continue
		}
		g.processes++
		s := scriptedProcess{scriptedGo: g, pkg: p.name, to: to}
		var err error
		if s.run, err = gotest.ParsePattern(flags.Value("run")); err != nil {
			return exit, err
		}
		if s.skip, err = gotest.ParsePattern(flags.Value("skip")); err != nil {
			return exit, err
		}
		result := gotest.Pass
		count, _ := strconv.Atoi(flags.Value("count"))
		for _, t := range slices.Repeat(p.tests, count) {
			if s.runTest(t, t.name) {
				result, exit.Code = gotest.Fail, 1
			}
		}
		s.emit(result, "")
	}
	return exit, nil
}

type scriptedProcess struct {
	*scriptedGo
	pkg       string
	run, skip gotest.Pattern
	to        gotest.Listener
	hasExited bool
}

func (s *scriptedProcess) emit(action, test string) {
	s.to.Event(gotest.Event{Action: action, Package: s.pkg, Test: test}, nil)
}

func (s *scriptedProcess) runTest(t *scriptedTest, name string) (failed bool) {
	if s.hasExited || !s.run.Runs(name) || s.skip.Skips(name) {
		return false
	}
	letter := t.letters[min(t.reached, len(t.letters)-1)]
	if t.reached++; letter == isMissing {
		return false
	}
	s.emit("run", name)
	result := gotest.Pass
	switch letter {
	case skips:
		result = gotest.Skip
	case exits:
		result, s.hasExited = gotest.Fail, true
	case fails:
		result = gotest.Fail
	}
	for _, sub := range t.subtests {
		if letter != skips && s.runTest(sub, name+"/"+sub.name) {
			result = gotest.Fail
		}
	}
	s.happened = append(s.happened, happening{s.pkg, name, result, s.processes})
	if !s.hasExited {
		s.emit(result, name)
	}
	return result == gotest.Fail
}

type silence struct{}

func (silence) TestEnded(Ended)    {}
func (silence) PackageEnded(Ended) {}
func (silence) Printed(string)     {}

// runJob runs a job with the defaults of the command line, changed by o.
func (g *scriptedGo) runJob(o Options, goFlags ...string) (*Result, error) {
	o.Packages, o.MinTests, o.MaxFailures = []string{"./..."}, 1, 10
	if o.Progress == nil {
		o.Progress = silence{}
	}
	flags, err := gotest.ParseFlags(goFlags)
	if err != nil {
		return nil, err
	}
	j, err := newJob(o, flags, g.test, nil)
	if err != nil {
		return nil, err
	}
	for _, p := range g.packages {
		var funcs []gotest.Func
		directives := map[string]directive.Set{}
		for _, t := range p.tests {
			funcs, directives[t.name] = append(funcs, gotest.Func{Name: t.name}), t.directives
		}
		j.suites = append(j.suites, j.newSuite(p.name, funcs, directives))
	}
	return j.run(context.Background())
}

// script reads packages such as "TestA=fp TestA/x=p! | TestB=p", in which ! is a quarantine.
func script(text string) *scriptedGo {
	g := new(scriptedGo)
	for i, tests := range strings.Split(text, "|") {
		p := scriptedPackage{name: string(rune('a' + i))}
		for word := range strings.FieldsSeq(tests) {
			word, isQuarantined := strings.CutSuffix(word, "!")
			name, letters, _ := strings.Cut(word, "=")
			_, subtest, isSubtest := strings.Cut(name, "/")
			if !isSubtest {
				p.tests = append(p.tests, &scriptedTest{name: name, letters: letters})
			}
			top := p.tests[len(p.tests)-1]
			if isSubtest {
				top.subtests = append(top.subtests, &scriptedTest{name: subtest, letters: letters})
			}
			if isQuarantined {
				top.directives.Quarantines = append(top.directives.Quarantines, directive.Quarantine{Subtest: subtest, Reason: "why"})
			}
		}
		g.packages = append(g.packages, p)
	}
	return g
}
