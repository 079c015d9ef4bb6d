package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/gate"
	"github.com/flakelab/flakelab/internal/history"
	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/search"
	"github.com/flakelab/flakelab/internal/hunt/verify"
	"github.com/flakelab/flakelab/internal/testkit"
)

// These tests hunt the real programs in testdata/cases, whose right answers are
// model-labelled. A busy machine changes rates and margins, so they check only what
// it cannot change. The rest is checked on the simulated target.

// A project is a copy of some cases, and a place for their recipes.
type project struct {
	*testing.T
	dir, out string
	env      []string
}

func newProject(t *testing.T, folder string) *project {
	p := &project{T: t, dir: t.TempDir(), out: t.TempDir()}
	testkit.Must(t, os.CopyFS(p.dir, os.DirFS(folder)))
	return p
}

func cases(t *testing.T, folder string) *project { return newProject(t, "testdata/cases/"+folder) }

func (p *project) files() map[string]string {
	files := map[string]string{}
	testkit.Must(p, filepath.WalkDir(p.dir, func(path string, entry fs.DirEntry, err error) error {
		if files[path] = ""; err == nil && !entry.IsDir() {
			files[path] = testkit.Read(p, path)
		}
		return err
	}))
	return files
}

// run runs a command with --json, and checks that it has changed no file.
func (p *project) run(result any, command string, args ...string) (status int) {
	p.Helper()
	before, stderr := p.files(), new(strings.Builder)
	if command == "hunt" || command == "verify" {
		args = append([]string{"--out", p.out}, args...)
	}
	cmd := exec.CommandContext(p.Context(), "flakelab", append([]string{command, "--json"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = p.dir, append(os.Environ(), p.env...), stderr
	stdout, err := cmd.Output()
	if !errors.As(err, new(*exec.ExitError)) {
		testkit.Must(p, err)
	}
	p.Logf("%v\n%s%s", cmd.Args, stdout, stderr)
	testkit.Must(p, json.Unmarshal(stdout, result))
	testkit.Equal(p, p.files(), before)
	return cmd.ProcessState.ExitCode()
}

// find hunts until every selected test has a finding.
func (p *project) find(args ...string) (r search.Result) {
	p.Helper()
	testkit.Equal(p, p.run(&r, "hunt", append([]string{"--budget", "5m", "--margin", "1s"}, args...)...), 1)
	return r
}

// finding returns the one whose failure has some words.
func (p *project) finding(r search.Result, words string) *diagnose.Finding {
	p.Helper()
	i := slices.IndexFunc(r.Findings, func(f *diagnose.Finding) bool { return strings.Contains(f.Failure, words) })
	if i < 0 {
		p.Fatalf("no finding says %q", words)
	}
	return r.Findings[i]
}

func needsOf(f *diagnose.Finding) (kinds []string) {
	for _, need := range f.Needs {
		kinds = append(kinds, need.Kind)
	}
	return slices.Compact(kinds)
}

func (p *project) verify(args ...string) (v verify.Verified) {
	p.Helper()
	status := p.run(&v, "verify", append([]string{"--below", "50%", "--budget", "1s"}, args...)...)
	testkit.Equal(p, status == 0, v.Verdict == verify.Proven)
	return v
}

func (p *project) commit() {
	for _, args := range []string{"init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm flaky"} {
		testkit.Must(p, exec.CommandContext(p.Context(), "git", append([]string{"-C", p.dir}, strings.Fields(args)...)...).Run())
	}
}

func (p *project) edit(file, old, replacement string) {
	path := filepath.Join(p.dir, file)
	testkit.Must(p, os.WriteFile(path, []byte(strings.Replace(testkit.Read(p, path), old, replacement, 1)), 0o644))
}

func TestCorrectTestsAreProven(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{
		{"./restore"}, {"./scratch"}, {"./deadline"}, {"./socket"}, {"./slowwait"}, {"./runonce"},
		{"./manypoints"}, {"./hotloop"}, {"./embedall"}, {"./artifacts", "--", "-artifacts"},
	} {
		t.Run(args[0][2:], func(t *testing.T) {
			t.Parallel()
			v := cases(t, "correct").verify(args...)
			testkit.Equal(t, v.Verdict, verify.Proven)
			testkit.Equal(t, len(v.Hunt.Findings), 0)
		})
	}
}

func TestTheControlsOfTheCorpusAreNotAccused(t *testing.T) {
	var r search.Result
	status := newProject(t, "../../bench/testdata/corpus").run(&r, "hunt", "--budget", "10s", "./allocs", "./bubble", "./pipeline", "./port", "./tempdir")
	testkit.Equal(t, len(r.Findings), 0)
	testkit.Equal(t, len(r.Tests), 5)
	testkit.Equal(t, status, 3) // allocs can have no delay
}

func TestWhatWasNotSearchedIsSaid(t *testing.T) {
	t.Run("a suite that is too slow", func(t *testing.T) {
		var r search.Result
		status := cases(t, "flaky").run(&r, "hunt", "./slowsuite", "--budget", "2s")
		testkit.Equal(t, r.Count(search.Found, search.Partial, search.NotRun), 26)
		testkit.Equal(t, status == 1 || status == 3, true)
	})

	for _, pattern := range []string{"TestTable/uplaod", "TestAllSkipped"} {
		t.Run("no subtest", func(t *testing.T) {
			p := cases(t, "flaky")
			var r search.Result
			testkit.Equal(t, p.run(&r, "hunt", "./subtypo", "--run", pattern), 2)
			testkit.Contains(t, r.Tests[0].Reason, "it ran no subtest")
			v := p.verify("./subtypo", "--run", pattern)
			testkit.Equal(t, v.Verdict, verify.Inconclusive)
			testkit.Contains(t, v.Doubts[0], "No test ran")
		})
	}

	t.Run("another failure than the one asked for", func(t *testing.T) {
		var r search.Result
		testkit.Equal(t, cases(t, "flaky").run(&r, "hunt", "./subtypo", "--run", "TestTable", "--match", "timeout", "--budget", "3s"), 3)
		testkit.Contains(t, strings.Join(r.Notes, "\n"), "TestTable/upload also failed", "always fails")
	})
}

func TestPointsAreArmedHoweverTheTestsStart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ env, args []string }{
		"by themselves again":    {args: []string{"./reexec", "--run", "TestPut"}},
		"with no environment":    {args: []string{"./reexec", "--run", "TestPut", "--", "-exec", "env -i"}},
		"with -cover in GOFLAGS": {args: []string{"./reexec", "--run", "TestPut"}, env: []string{"GOFLAGS=-cover"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := cases(t, "flaky")
			p.env = c.env
			testkit.Equal(t, p.verify(c.args...).Verdict, verify.Failing)
		})
	}
}

func TestTheFailureThatMattersIsFound(t *testing.T) {
	t.Parallel()
	for name, check := range map[string]func(*project){
		"longwait": func(p *project) {
			p.finding(p.find("./longwait", "--match", "no signal in time"), "x_test.go:43: no signal in time")
		},
		"masked": func(p *project) {
			r := p.find("./masked")
			p.finding(r, "goroutine [chan receive] at masked/x_test.go:44")
			p.finding(r, "the office did not open")
		},
		"farstall": func(p *project) {
			testkit.Equal(p, p.finding(p.find("./farstall"), "not released after Close").Source, "l.released.Store(true)")
		},
		"drained": func(p *project) {
			f := p.finding(p.find("./drained", "--run", "TestGreeting"), `read ""`)
			testkit.Equal(p, f.Cause, diagnose.Order)
			testkit.Equal(p, f.Related, []string{"TestLength"})
		},
		"table": func(p *project) {
			testkit.Equal(p, p.finding(p.find("./table"), "job 1 came first").Subtest, "TestJobs/first_error")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(cases(t, "flaky"))
		})
	}
}

func TestRealFixesAreProven(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]string{"earlyreturn": "probes after cancel", "othermargin": "cake came first"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := cases(t, "flaky")
			p.commit()
			recipe := p.finding(p.find("./"+name), failure).Recipe
			p.edit(name+"/x_test.go", "fixed = false", "fixed = true")
			v := p.verify(recipe, "--against", "HEAD", "--below", "10%")
			testkit.Equal(t, v.Verdict, verify.Proven)
			testkit.Equal(t, len(v.Others), strings.Count(name, "othermargin"))
		})
	}
}

func TestWhatIsNoFixIsNotProven(t *testing.T) {
	t.Parallel()
	for name, changes := range map[string]map[string]verify.Verdict{
		"base":     {"retry": verify.Failing, "noassert": verify.Inconclusive},
		"size":     {"size-skip": verify.Inconclusive},
		"sleep200": {"sleep300": verify.Failing},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flaky := cases(t, "fixes/"+name)
			recipe := filepath.Join(flaky.dir, flaky.finding(flaky.find(), "got 0 messages").Recipe)
			for changed, want := range changes {
				t.Run(changed, func(t *testing.T) {
					testkit.Equal(t, cases(t, "fixes/"+changed).verify(recipe).Verdict, want)
				})
			}
		})
	}
}

// TestGoInternals has the scenarios that depend on what go and its runtime print.
// USER_GOTOOLCHAIN names the Go that runs the hunted tests; see make toolchains.
func TestGoInternals(t *testing.T) {
	t.Parallel()
	toolchain := os.Getenv("USER_GOTOOLCHAIN")
	scenario := func(name, folder string, check func(*project)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, folder)
			if toolchain != "" {
				p.env = []string{"GOTOOLCHAIN=" + toolchain}
			}
			check(p)
		})
	}
	const flaky, corpus = "testdata/cases/flaky", "../../bench/testdata/corpus"

	scenario("attributes", flaky, func(p *project) {
		f := p.finding(p.find("./attr", "--run", "TestA", "--match", "message of A"), "a_test.go:14: the message of A")
		testkit.Equal(p, f.Where, filepath.FromSlash("attr/a_test.go:14"))
	})
	scenario("select and clock", flaky, func(p *project) {
		r := p.find("./selectcoin", "./minute")
		testkit.Equal(p, p.finding(r, "ignored the cancelled").Cause, diagnose.Random)
		testkit.Contains(p, strings.Join(needsOf(p.finding(r, "no alarm")), " "), "clock")
	})
	scenario("map orders", flaky, func(p *project) {
		f := p.finding(p.find("./keys"), "got b,a")
		testkit.Equal(p, f.Cause, diagnose.Random)
		testkit.Equal(p, f.Source, "for k := range m {")
	})
	scenario("error marks", flaky, func(p *project) {
		f := p.finding(p.find("./logged"), "TestAlways")
		testkit.Equal(p, f.Failure, "--- FAIL: TestAlways\n    a_test.go:7: got \x1b[31m1\x1b[0m\n")
		testkit.Equal(p, f.Where, filepath.FromSlash("logged/a_test.go:7"))
	})
	scenario("stack dumps", corpus, func(p *project) {
		f := p.finding(p.find("./lockorder"), "goroutine [sync.Mutex.Lock] at")
		testkit.Equal(p, f.Source, "to.Lock()")
	})
	scenario("race reports", corpus, func(p *project) {
		testkit.Equal(p, p.finding(p.find("./datarace"), "data race: previous write at").Cause, diagnose.DataRace)
	})
	scenario("orders", corpus, func(p *project) {
		testkit.Equal(p, p.finding(p.find("./polluter", "--run", "TestSubject"), "TestSubject").Related, []string{"TestEuro"})
	})
	scenario("plain text", "testdata/cases/gate", func(p *project) {
		cmd := exec.CommandContext(p.Context(), "go", "test", "-timeout=2s", "./text")
		cmd.Dir, cmd.Env = p.dir, append(os.Environ(), p.env...)
		text, _ := cmd.CombinedOutput()
		log := filepath.Join(p.out, "log")
		testkit.Must(p, os.WriteFile(log, text, 0o644))
		var r history.Result
		p.run(&r, "history", log)
		testkit.Equal(p, len(r.Tests), 1)
		testkit.Equal(p, r.Tests[0].Test, "TestHangs")
	})
	scenario("shipped defaults", "testdata/cases/gate", func(p *project) {
		// Go 1.27 has removed some of the settings that this binary has.
		binary := filepath.Join(p.out, "old")
		build := exec.CommandContext(p.Context(), "go", "build", "-o", binary)
		build.Dir = filepath.Join(p.dir, "old")
		testkit.Must(p, build.Run())
		testkit.Equal(p, p.run(new(gate.Result), "test", "./godebug", "--attempts", "1"), 1)
		testkit.Equal(p, p.run(new(gate.Result), "test", "./godebug", "--like", binary), 0)
	})
	if strings.HasPrefix(toolchain, "go1.27") {
		scenario("new syntax beside a quarantine", "testdata/cases/gate127", func(p *project) {
			var r gate.Result
			testkit.Equal(p, p.run(&r, "test", "./..."), 1)
			last := r.Tests[len(r.Tests)-1]
			testkit.Equal(p, []string{last.Package, last.Test, string(last.Verdict)}, []string{"n/b", "TestSync", "failed"})
		})
		scenario("new syntax", "testdata/cases/go127", func(p *project) {
			testkit.Equal(p, p.finding(p.find(), "not stored").Source, "b.stored.Store(true)")
		})
	}
}
