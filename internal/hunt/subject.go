package hunt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/loadgen"
)

// subject is one package's tests, and the means to run them under a condition.
type subject struct {
	tool     gotest.Tool
	pkg      gotest.Package
	funcs    []gotest.Func
	selected []string
	pattern  gotest.Pattern // the user's, which may choose subtests
	scratch  string
	machine  loadgen.Machine

	mu     sync.Mutex
	builds map[flavour]func() (*inject.Program, error)

	started, running atomic.Int64
}

type flavour struct{ race, withPoints bool }

func (c condition) flavour() flavour { return flavour{c.Race, c.withPoints || c.delays != nil} }

// findSubjects returns the packages in which the flags select a test.
func findSubjects(ctx context.Context, o Options, scratch string) ([]*subject, error) {
	tool, err := gotest.NewTool(ctx, o.Dir, o.Flags, o.Env...)
	if err != nil {
		return nil, err
	}
	if err := tool.Flags.Refuse("flakelab builds and runs the tests itself", "c", "o", "n", "overlay", "list", "bench", "fuzz"); err != nil {
		return nil, err
	}
	// These are common in a command copied from CI, and are the hunt's to choose.
	tool.Flags = tool.Flags.Without("count", "shuffle", "failfast", "coverprofile", "cpuprofile", "memprofile", "blockprofile", "mutexprofile", "trace")
	pattern, err := gotest.ParsePattern(tool.Flags.Value("run"))
	if err != nil {
		return nil, err
	}
	packages, err := tool.Find(ctx, o.Packages)
	if err != nil {
		return nil, err
	}
	var subjects []*subject
	machine := loadgen.ThisMachine()
	for _, p := range packages {
		if p.Error != nil {
			return nil, fmt.Errorf("%s: %s (build tags go after --)", p.ImportPath, p.Error.Err)
		}
		source, err := p.ParseTests()
		if err != nil {
			return nil, err
		}
		selected, err := tool.Flags.Selected(source.Funcs)
		switch {
		case err != nil:
			return nil, err
		case selected == nil:
			continue
		case p.Module == nil || !p.Module.Main:
			return nil, fmt.Errorf("%s is not in the current module; run flakelab in a checkout of its module", p.ImportPath)
		}
		subjects = append(subjects, &subject{
			tool: tool, pkg: p, funcs: source.Funcs, selected: distinct(selected), pattern: pattern,
			scratch: scratch, machine: machine, builds: map[flavour]func() (*inject.Program, error){},
		})
	}
	if subjects == nil {
		return nil, noTestError{strings.Join(o.Packages, " "), tool.Flags.Value("run")}
	}
	return subjects, nil
}

type noTestError struct{ packages, pattern string }

func (e noTestError) Error() string {
	return fmt.Sprintf("no test in %q matches %q; check the name, and pass any build tags after --", e.packages, e.pattern)
}

func distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		defer func() { seen[name] = true }()
		return seen[name]
	})
}

func (s *subject) allTests() []string {
	names := make([]string, len(s.funcs))
	for i, f := range s.funcs {
		names[i] = f.Name
	}
	return distinct(names)
}

// program builds a flavour of the test binary, once.
func (s *subject) program(ctx context.Context, f flavour) (*inject.Program, error) {
	s.mu.Lock()
	if s.builds[f] == nil {
		s.builds[f] = sync.OnceValues(func() (*inject.Program, error) {
			dir, err := os.MkdirTemp(s.scratch, "build")
			if err != nil {
				return nil, err
			}
			tool := s.tool
			if f.race {
				tool.Flags = tool.Flags.With("race", "true")
			}
			if f.withPoints {
				return inject.BuildWithPoints(ctx, tool, s.pkg, dir)
			}
			return inject.Build(ctx, tool, s.pkg, dir)
		})
	}
	build := s.builds[f]
	s.mu.Unlock()
	return build()
}

// forget lets a later job build what an earlier one gave up on.
func (s *subject) forget(f flavour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.builds, f)
}

// outcome is one finished run.
type outcome struct {
	condition
	exit     proc.Exit
	run      *gotest.Run
	failures []failure
	hits     map[int]int
	// solo is set if no other copy ran at any moment of this one.
	solo bool
}

// run runs the tests once, with a temporary folder of their own.
func (s *subject) run(ctx context.Context, c condition, limit time.Duration) (outcome, error) {
	o := outcome{condition: c}
	program, err := s.program(ctx, c.flavour())
	if err != nil {
		return o, err
	}
	if c.BeforeSecond > 0 {
		lead := time.Duration(c.BeforeSecond)
		select {
		case <-time.After(time.Until(time.Now().Add(lead).Truncate(time.Second).Add(time.Second - lead))):
		case <-ctx.Done():
		}
	}
	number := s.started.Add(1)
	o.solo = s.running.Add(1) == 1
	defer s.running.Add(-1)

	dir, err := os.MkdirTemp(s.scratch, "")
	if err != nil {
		return o, err
	}
	defer proc.RemoveAll(dir) //nolint:errcheck // the scratch folder goes at the end anyway
	command, run := program.Command(s.flagsFor(c), limit)
	armed, err := program.Arm(dir, c.tests, c.delays)
	if err != nil {
		return o, err
	}
	tmp := filepath.Join(dir, "t")
	if err := os.Mkdir(tmp, 0o700); err != nil {
		return o, err
	}
	command.Env = slices.Concat(command.Env, armed, c.environment(), []string{"TMPDIR=" + tmp, "TMP=" + tmp, "TEMP=" + tmp})

	var load *loadgen.Running
	if c.Load.Kind != "" {
		if load, err = loadgen.Start(ctx, c.Load, s.machine); err != nil {
			return o, err
		}
		defer load.Stop()
	}
	if o.exit, err = load.Run(ctx, command); err != nil {
		return o, err
	}
	run.Close(!o.exit.OK())
	o.run, o.hits, o.solo = run, program.Hits(dir), o.solo && s.started.Load() == number
	o.failures = failuresOf(o)
	return o, nil
}

func (s *subject) flagsFor(c condition) gotest.Flags {
	// The program has already chosen the top-level tests.
	flags := s.tool.Flags.Without("run")
	if strings.Contains(s.tool.Flags.Value("run"), "/") {
		flags = flags.With("run", s.pattern.Only(c.tests...))
	}
	if c.count > 1 {
		flags = flags.With("count", strconv.Itoa(c.count)).With("failfast", strconv.FormatBool(len(c.tests) == 1))
	}
	return flags
}

func (s Setting) environment() (env []string) {
	if s.GOMAXPROCS > 0 {
		env = append(env, "GOMAXPROCS="+strconv.Itoa(s.GOMAXPROCS))
	}
	if s.GCPercent > 0 {
		env = append(env, "GOGC="+strconv.Itoa(s.GCPercent))
	}
	if s.Zone != "" {
		env = append(env, "TZ="+s.Zone)
	}
	return env
}
