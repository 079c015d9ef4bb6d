// Package gate runs a module's tests for CI, with retries that hide nothing and
// a quarantine that forgets nothing.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/proc"
)

// Quarantine says what a job does with quarantined tests.
type Quarantine string

// The ways to treat them.
const (
	Exclude Quarantine = "exclude"
	Only    Quarantine = "only"
	Include Quarantine = "include"
)

// Options is a job's policy.
type Options struct {
	Packages    []string
	Flags       gotest.Flags
	Attempts    int
	AllowFlaky  bool
	Quarantine  Quarantine
	MinTests    int
	MaxFailures int    // with more failed tests than this, none is retried
	Like        string // a shipped binary whose build settings the tests get
	Events      io.Writer
	// Progress gets go test's line for each package, and under -v all its output.
	Progress func(text string)
}

type job struct {
	Options
	tool     gotest.Tool
	suites   []*suite
	result   *Result
	scratch  string
	profiles []string
	// mu guards all of the above while commands run side by side.
	mu sync.Mutex
}

// Run runs a job. If ctx ends, the result holds what had run, and is red.
func Run(ctx context.Context, o Options) (*Result, error) {
	j := &job{Options: o, result: &Result{Format: 1, Tests: []*Test{}, Started: time.Now().UTC()}}
	scratch, remove, err := proc.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	j.scratch = scratch
	if err := j.prepare(ctx); err != nil {
		return nil, err
	}
	err = j.rounds(ctx)
	if path := j.tool.Flags.Value("coverprofile"); path != "" && ctx.Err() == nil {
		if !filepath.IsAbs(path) {
			path = filepath.Join(j.tool.Flags.Value("outputdir"), path)
		}
		err = errors.Join(err, mergeProfiles(path, j.profiles))
	}
	j.conclude(err)
	return j.result, err
}

func (j *job) prepare(ctx context.Context) (err error) {
	if j.tool, err = gotest.NewTool(ctx, "", j.Flags); err != nil {
		return err
	}
	if err := errors.Join(
		j.tool.Flags.Refuse("it drops tests without a word, which a retry would then hide", "failfast"),
		j.tool.Flags.Refuse("flakelab test only runs tests", "c", "n", "list", "bench", "fuzz"),
	); err != nil {
		return err
	}
	if j.Like != "" {
		if j.result.Notes, err = buildLike(ctx, j.Like, &j.tool); err != nil {
			return err
		}
	}
	if j.tool.Flags.Value("count") == "" {
		j.tool.Flags = j.tool.Flags.With("count", "1") // a cached pass is no evidence
	}
	// Retries must see the order in which the test failed.
	if j.tool.Flags.Value("shuffle") == "on" {
		seed := strconv.Itoa(1 + rand.IntN(1_000_000_000))
		j.tool.Flags = j.tool.Flags.With("shuffle", seed)
		j.result.Notes = append(j.result.Notes, "The order was that of -shuffle="+seed+".")
	}
	packages, err := j.tool.Find(ctx, j.Packages)
	for _, p := range packages {
		s, mistakes := j.newSuite(p)
		j.suites, err = append(j.suites, s), errors.Join(err, mistakes)
	}
	return err
}

func (j *job) newSuite(p gotest.Package) (*suite, error) {
	s := &suite{Package: p, byName: map[string]*Test{}, beforeAFailure: map[string]bool{}}
	s.runPattern, _ = gotest.ParsePattern(j.tool.Flags.Value("run")) // Selected reports a bad one, below
	source, err := p.ParseTests()
	if err != nil {
		return s, nil // go test reports it as the build failure that it is
	}
	found, err := readDirectives(p, source)
	if err != nil {
		return s, err
	}
	s.funcs, s.hasMain = source.Funcs, source.HasMain
	if s.selected, err = j.tool.Flags.Selected(s.funcs); err != nil {
		return s, err
	}
	selected := setOf(s.selected)
	for _, f := range s.funcs {
		d := found[f.Name]
		quarantined := d.reason != "" && !d.expired(j.result.Started)
		if !selected[f.Name] || j.Quarantine == Only && !quarantined {
			continue
		}
		t := s.test(f.Name)
		t.Where, t.limit, t.Allowed = fileAndLine(f.Pos), j.Attempts, j.AllowFlaky
		if d.attempts > 0 {
			t.limit, t.Allowed = d.attempts, true
		}
		if quarantined && j.Quarantine == Exclude {
			if t.Verdict, t.Why = Quarantined, d.reason; !d.until.IsZero() {
				t.Why += " (until " + d.until.Format(time.DateOnly) + ")"
			}
		} else if d.reason != "" && !quarantined {
			j.result.Notes = append(j.result.Notes, fmt.Sprintf("%s: the quarantine of %s ended on %s, so it counts again.", t.Where, t.Test, d.until.Format(time.DateOnly)))
		}
	}
	return s, nil
}

func (j *job) rounds(ctx context.Context) error {
	retry := true
	for round := 0; ; round++ {
		var active []*suite
		for _, s := range j.suites {
			// The first round has even packages without tests: go test vets them.
			if s.plan(retry); s.due != nil || round == 0 && (j.Quarantine != Only || s.funcs == nil) {
				active = append(active, s)
			}
		}
		if active == nil {
			return nil
		}
		if err := j.runBatches(ctx, batches(active, j.tool.Flags), round); err != nil {
			return err
		}
		if failed := j.failedTests(); retry && failed > j.MaxFailures {
			retry = false
			j.result.Notes = append(j.result.Notes, fmt.Sprintf("%d tests failed, more than --max-failures (%d). That is no flake, so retries stopped.", failed, j.MaxFailures))
		}
	}
}

func (j *job) failedTests() (n int) {
	for _, s := range j.suites {
		for _, t := range s.tests {
			if t.last().Result == gotest.Fail {
				n++
			}
		}
	}
	return n
}

func (j *job) conclude(stopped error) {
	r := j.result
	r.Green, r.Seconds = true, time.Since(r.Started).Seconds()
	for _, s := range j.suites {
		for _, t := range s.tests {
			if len(t.History) == 0 && t.Verdict != Quarantined {
				continue // the build failed, or the job was stopped
			}
			if t.decide(s.hasMain); t.Verdict == Flaky {
				t.Hunt = j.huntCommand(t)
			}
			if t.Test != PackageTest {
				r.Retried += max(0, t.Attempts-1)
			}
			r.Tests = append(r.Tests, t)
			r.Green = r.Green && t.Verdict != Failed && (t.Verdict != Flaky || t.Allowed)
		}
	}
	if ran := r.testsThatRan(); stopped != nil {
		r.Problems = append(r.Problems, "The job was stopped before its end.")
	} else if ran == 0 {
		r.Problems = append(r.Problems, "No test ran. Check the packages, -run, -tags and --quarantine.")
	} else if ran < j.MinTests {
		r.Problems = append(r.Problems, fmt.Sprintf("%d tests ran, fewer than --min-tests (%d).", ran, j.MinTests))
	}
	r.Green = r.Green && r.Problems == nil
}

func (j *job) huntCommand(t *Test) []string {
	command := []string{"flakelab", "hunt", t.Package, "--run", "^" + t.Test + "$"}
	if flags := j.tool.Flags.Keeping("race", "tags", "short", "trimpath", "gcflags", "ldflags", "cpu", "parallel").Args(); flags != nil {
		command = append(append(command, "--"), flags...)
	}
	return command
}
