package inject

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestMain(m *testing.M) {
	proc.ServeRole()
	os.Exit(m.Run())
}

func build(t *testing.T, dir string, args ...string) *Program {
	t.Helper()
	t.Setenv("GOFLAGS", "")
	flags, err := gotest.ParseFlags(args)
	testkit.Must(t, err)
	tool, err := gotest.NewTool(t.Context(), dir, flags)
	testkit.Must(t, err)
	packages, err := tool.List(t.Context(), ".")
	testkit.Must(t, err)
	program, err := BuildWithPoints(t.Context(), tool, packages[0], t.TempDir())
	testkit.Must(t, err)
	return program
}

func run(t *testing.T, p *Program, tests []string, delays ...Delay) (*gotest.Run, map[int]int) {
	t.Helper()
	dir := t.TempDir()
	command, events := p.Command(gotest.Flags{}, time.Hour)
	env, err := p.Arm(dir, tests, delays)
	testkit.Must(t, err)
	command.Env = append(command.Env, env...)
	exit, err := proc.Run(t.Context(), command)
	testkit.Must(t, err)
	events.Close(!exit.OK())
	return events, p.Hits(dir)
}

func results(r *gotest.Run) (text string) {
	for _, a := range r.Attempts {
		text += a.Test + ":" + a.Result + " " + a.Output()
	}
	return text
}

func point(p *Program, statement string) int {
	return slices.IndexFunc(p.Points, func(p Point) bool { return p.Statement == statement })
}

func TestEveryKindOfSourceBuilds(t *testing.T) {
	dir := testkit.Tree(t, testkit.Read(t, "testdata/awkward.txtar"))
	p := build(t, filepath.Join(dir, "app"), "-tags=extra")
	events, hits := run(t, p, []string{"TestExternal", "Example", "TestLines", "TestAll"})
	testkit.Equal(t, results(events), "TestExternal:pass TestLines:pass TestAll:pass Example:pass ")
	for statement, want := range map[string]int{
		"sum += v": 3, "return int(C.twice(C.int(n)))": 1, `return "tagged"`: 1, `return "from the workspace"`: 1, "fallthrough": 1, `panic("unreached")`: 0,
	} {
		if i := point(p, statement); i < 0 || hits[i] != want {
			t.Errorf("%s: point %d has %d hits, want %d", statement, i, hits[i], want)
		}
	}
	testkit.Equal(t, p.Skipped, []string{"embedded.go: its text is embedded", "shadow.go: it does not compile with delay points"})
}

func TestVendoredAndOldModules(t *testing.T) {
	p := build(t, testkit.Tree(t, `
-- go.mod --
module old
go 1.14
require example.com/dep v1.0.0
-- vendor/modules.txt --
# example.com/dep v1.0.0
## explicit
example.com/dep
-- vendor/example.com/dep/dep.go --
package dep
func One() int { return 1 }
-- main_test.go --
package main
import ("testing"; "example.com/dep")
func TestOne(t *testing.T) { if dep.One() != 1 { t.Fail() } }
`), "-trimpath", "-gcflags=-N -l")
	events, _ := run(t, p, []string{"TestOne"})
	testkit.Equal(t, results(events), "TestOne:pass ")
	testkit.Equal(t, point(p, "return 1"), -1)
}

func TestAStallIsRealButHidesNothing(t *testing.T) {
	p := build(t, testkit.Tree(t, `
-- go.mod --
module m
go 1.26
-- m_test.go --
package m
import ("testing"; "testing/synctest"; "time")
func step() { _ = "step" }
func TestStalled(t *testing.T) {
	step()
	start := time.Now()
	step()
	if time.Since(start) < 30*time.Millisecond { t.Fail() }
}
func TestBubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		step(); step()
		if time.Since(start) != 0 { t.Fail() }
	})
}
func TestRace(t *testing.T) {
	n, done := 0, make(chan bool)
	go func() { n++; step(); done <- true }()
	step(); n++
	<-done
}
`), "-race")
	second := Delay{Point: point(p, `_ = "step"`), First: 2, Last: 2, For: 30 * time.Millisecond}
	for _, test := range []string{"TestStalled", "TestBubble"} {
		events, _ := run(t, p, []string{test}, second)
		testkit.Equal(t, results(events), test+":pass ")
	}
	second.First = 1
	events, _ := run(t, p, []string{"TestRace"}, second)
	if races := events.Races(); !strings.Contains(races, "m_test.go:19") || strings.Contains(races, hookFolder) {
		t.Errorf("want the test's race alone, got:\n%s", races)
	}
}

func TestAPlaceSurvivesEdits(t *testing.T) {
	parse := func(source string) *Program {
		dir := testkit.Tree(t, "-- a.go --\npackage a\n"+source)
		_, points, err := instrument(filepath.Join(dir, "a.go"), &gotest.Module{Dir: dir}, 0)
		testkit.Must(t, err)
		return &Program{Points: points}
	}
	place := parse("func (c *T[K]) f() {\nlock()\nread()\nlock()\n}").PlaceOf(2)
	for source, wantLine := range map[string]int{
		"func g() {\nlock()\n}\nfunc (c *T[K]) f() {\nlock()\nlock()\nread()\n   lock()\n}": 9,
		"func (c *T[K]) f() {\nother()\nlock()\n}":                                          4,
		"func (c *T[K]) f() {\nread()\n}":                                                   0,
		"func renamed() {\nread()\nlock()\n}":                                               0,
	} {
		p, line := parse(source), 0
		if i, found := p.Find(place); found {
			line = p.Points[i].Line
		}
		testkit.Equal(t, line, wantLine)
	}
}
