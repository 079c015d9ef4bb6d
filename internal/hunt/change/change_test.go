package change

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestMain(m *testing.M) {
	proc.ServeRole()
	os.Exit(m.Run())
}

const base = `
-- a/a.go --
package a
const Limit = 1
var twice = 2 * Limit
func Uses() int { return twice }
func Apart(x, y int) {}
-- a/a_test.go --
package a
func TestKept(t *T) { Apart(1, 2) }
func TestMoved(t *T) {}
func TestEdited(t *T) { Apart(1, 2) }
func Example() {
	// Output: a
}
-- b/b.go --
package b
func Far() int { return a.Limit }
func Limit() {}
-- b/more.go --
//go:build ignore

package b
import "math/rand"
func Draw() int { return rand.Int() }
func Plain() {}
func (T) Lock() {}
-- b/testdata/in.txt --
`

// changed commits base, and then replaces text in its files: "a/a.go", old, new, and so on.
func changed(t *testing.T, edits ...string) (*Change, string) {
	dir, err := filepath.EvalSymlinks(testkit.Tree(t, base))
	testkit.Must(t, err)
	for _, command := range []string{"init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm base"} {
		testkit.Must(t, exec.Command("git", append([]string{"-C", dir}, strings.Fields(command)...)...).Run())
	}
	for ; len(edits) > 0; edits = edits[3:] {
		path := filepath.Join(dir, edits[0])
		text, _ := os.ReadFile(path)
		testkit.Must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), edits[1], edits[2])), 0o644))
	}
	c, err := Since(t.Context(), dir, "HEAD")
	testkit.Must(t, err)
	return c, dir
}

func TestOnlyOtherCodeIsAnEdit(t *testing.T) {
	c, dir := changed(t,
		"a/a_test.go", "TestKept(t *T) { Apart(1, 2) }", "TestKept(t *T) {\n// Why.\nApart(\n1,\n2,\n)\n}",
		"a/a_test.go", "func TestMoved(t *T) {}", "",
		"a/a_test.go", "TestEdited(t *T) { Apart(1, 2) }", "TestEdited(t *T) { Apart(1, 3) }",
		"a/a_test.go", "Output: a", "Output: b",
		"a/a_test.go", "\n", "\r\n",
		"a/new_test.go", "", "package a\nfunc TestMoved(t *T) {}\nfunc TestNew(t *T) {}\n")
	var edited []string
	for _, test := range []string{"TestKept", "TestMoved", "TestEdited", "Example", "TestNew"} {
		if c.Edits(filepath.Join(dir, "a", "a_test.go"), test) || c.Edits(filepath.Join(dir, "a", "new_test.go"), test) {
			edited = append(edited, test)
		}
	}
	testkit.Equal(t, edited, []string{"TestEdited", "Example", "TestNew"})
}

func TestAChangedConstantAffectsWhatNamesIt(t *testing.T) {
	c, dir := changed(t, "a/a.go", "Limit = 1", "Limit = 2")
	a, b := filepath.Join(dir, "a", "a.go"), filepath.Join(dir, "b", "b.go")
	c.Follow([]string{a, b})
	testkit.Equal(t, []bool{c.Affects(a, 4), c.Affects(a, 5), c.Affects(b, 2), c.Affects(b, 3)}, []bool{true, false, true, false})
}

func TestDataTouchesOnlyItsPackage(t *testing.T) {
	c, dir := changed(t, "b/testdata/in.txt", "", "x", "a/README.md", "", "words")
	testkit.Equal(t, c.Touches(gotest.Inputs{Dir: filepath.Join(dir, "a")}), false)
	testkit.Equal(t, c.Touches(gotest.Inputs{Dir: filepath.Join(dir, "b")}), true)
}

func TestChangesOutsideABody(t *testing.T) {
	for _, c := range []struct {
		name, old, now   string
		draw, plain, all bool
	}{
		{"another import", "math/rand", "math/rand/v2", true, false, false},
		{"a build constraint", "//go:build ignore", "", true, true, false},
		{"a method that is gone", "func (T) Lock() {}", "", false, false, true},
		{"a function that is gone", "func Plain() {}", "", false, false, false},
		{"an import for its init", "import ", "import _ \"expvar\"\nimport ", false, false, true},
	} {
		change, dir := changed(t, "b/more.go", c.old, c.now)
		path := filepath.Join(dir, "b", "more.go")
		got := []any{c.name, change.Edits(path, "Draw"), change.Edits(path, "Plain"), change.MayAffectAllOf(gotest.Inputs{Files: []string{path}})}
		testkit.Equal(t, got, []any{c.name, c.draw, c.plain, c.all})
	}
}
