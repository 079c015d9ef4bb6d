package workshop

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestMain(m *testing.M) {
	proc.ServeRole()
	os.Exit(m.Run())
}

func TestExercises(t *testing.T) {
	if n := len(Exercises()); n < 8 {
		t.Fatalf("only %d exercises", n)
	}
	for _, e := range Exercises() {
		if len(e.Hints) < 2 || len(e.tempting) == 0 || len(e.broken) == 0 {
			t.Errorf("%s needs hints, a tempting non-fix and a broken product", e.Name)
		}
		for _, c := range append([]change{{"as handed out", nil}, {"solution", e.Solution}}, e.tempting...) {
			t.Run(e.Name+"/"+c.what, func(t *testing.T) {
				t.Parallel()
				work := maps.Clone(e.handedOut)
				delete(work, "README.md")
				for name, text := range c.files {
					if work[name] == text {
						t.Fatalf("the change to %s changes nothing", name)
					}
					work[name] = text
				}
				j, err := judge(t.Context(), e, work)
				testkit.Must(t, err)
				t.Log(j.Reason)
				if j.Solved != (c.what == "solution") || strings.Contains(j.Reason, "compile") || strings.Contains(j.Reason, "README") {
					t.Errorf("solved: %v\n%s", j.Solved, j.Output)
				}
			})
		}
	}
}

func TestLessonsHaveTheSameSteps(t *testing.T) {
	for _, l := range Lessons() {
		if !strings.HasSuffix(l.Name, "guide") {
			testkit.Contains(t, l.Text, "## Predict", "## Run", "## Read", "## Fix", "## Prove")
		}
	}
}

func TestInitKeepsALearnersWork(t *testing.T) {
	dir := t.TempDir()
	_, err := Init(dir)
	testkit.Must(t, err)
	mine, lost := filepath.Join(dir, "01-metrics", "registry.go"), filepath.Join(dir, "01-metrics", "counter.go")
	testkit.Must(t, os.WriteFile(mine, []byte("mine"), 0o644))
	testkit.Must(t, os.Remove(lost))
	_, err = Init(dir)
	testkit.Must(t, err)
	testkit.Equal(t, testkit.Read(t, mine), "mine")
	testkit.Contains(t, testkit.Read(t, lost), "type Counter")

	_, err = Init(testkit.Tree(t, "-- go.mod --\nmodule theirs\n"))
	testkit.Contains(t, fmt.Sprint(err), "another Go module")
}
