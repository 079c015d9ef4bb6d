package patch

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/testkit"
)

func sleepAt(line int, statement string, first, last int) sleep {
	return sleep{at: inject.Point{Line: line, Statement: statement}, length: 5 * time.Millisecond, first: first, last: last}
}

var awkwardFiles = map[string]struct {
	text, sibling string
	sleeps        []sleep
	want          string
}{
	"no import": {
		text:   "package p\n\nfunc f() {\n\tf()\n}\n",
		sleeps: []sleep{sleepAt(4, "f()", 0, 0)},
		want:   "package p\n\nimport \"time\"\n\nfunc f() {\n\ttime.Sleep(5 * time.Millisecond) // added to make the test fail\n\tf()\n}\n",
	},
	"CRLF, and no last newline": {
		text:   "package p\r\n\r\nfunc f() {\r\n\tf()\r\n}",
		sleeps: []sleep{sleepAt(4, "f()", 2, 2)},
		want:   "== 2 {\r\n\t\ttime.Sleep(5 * time.Millisecond) // added to make the test fail\r\n\t}\r\n\tf()\r\n}\r\n\r\nvar flakeHits int32",
	},
	"a block of imports": {
		text:   "package p\n\nimport (\n\t\"os\" // why\n\t\"unicode\"\n)\n\nfunc f() {\n\tos.Exit(unicode.MaxASCII)\n}\n",
		sleeps: []sleep{sleepAt(9, "os.Exit(unicode.MaxASCII)", 2, 4)},
		want:   "\t\"os\" // why\n\t\"sync/atomic\"\n\t\"time\"\n\t\"unicode\"\n",
	},
	"a renamed import": {
		text:   "package p\n\nimport clock \"time\"\n\nfunc f() {\n\tclock.Now()\n}\n",
		sleeps: []sleep{sleepAt(6, "clock.Now()", 0, 0)},
		want:   "clock.Sleep(5 * clock.Millisecond)",
	},
	"a shadowed import": {
		text:   "package p\n\nimport \"time\"\n\nfunc f(time time.Time) {\n\ttime.Unix()\n}\n",
		sleeps: []sleep{sleepAt(6, "time.Unix()", 0, 0)},
		want:   "stdtime.Sleep(",
	},
	"names of another file": {
		text:    "package p\n\nfunc f() {\n\tf()\n\tf()\n}\n",
		sibling: "package p\n\nvar time, flakeHits int\n\ntype atomic int\n",
		sleeps:  []sleep{sleepAt(4, "f()", 1, 1), sleepAt(5, "f()", 1, 1)},
		want:    "stdatomic.AddInt32(&flakeHits3, 1)",
	},
	"one line": {
		text:   "package p; import (\"os\"); func f() { defer os.Exit(0); f(); f() }",
		sleeps: []sleep{sleepAt(1, "}", 0, 0), {at: inject.Point{Line: 1, Statement: "f()"}, twins: 1, length: time.Second}},
		want:   "f(); time.Sleep(1 * time.Second); f() ; time.Sleep(5 * time.Millisecond) }",
	},
}

func TestAPatchAppliesAndCompiles(t *testing.T) {
	packages := importer.Default()
	for name, c := range awkwardFiles {
		t.Run(name, func(t *testing.T) {
			root := testkit.Tree(t, "-- a folder/sibling.go --\n"+c.sibling)
			path := filepath.Join(root, "a folder", "p.go")
			testkit.Must(t, os.WriteFile(path, []byte(c.text), 0o644))
			for i := range c.sleeps {
				c.sleeps[i].at.Path = path
			}
			ch := change{}
			testkit.Must(t, ch.addSleeps(c.sleeps))
			want := string(ch.texts()[path])
			testkit.Contains(t, want, c.want)
			checkTypes(t, packages, want, c.sibling)

			diff, err := ch.diff(root)
			testkit.Must(t, err)
			for _, tool := range [][]string{{"git", "-c", "core.autocrlf=false", "apply"}, {"patch", "-p1"}} {
				if _, err := exec.LookPath(tool[0]); err != nil {
					continue
				}
				testkit.Must(t, os.WriteFile(path, []byte(c.text), 0o644))
				cmd := exec.Command(tool[0], tool[1:]...)
				cmd.Dir, cmd.Stdin = root, strings.NewReader("# --- FAIL: TestA\n\n"+diff)
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%v: %v\n%s\n%s", tool, err, output, diff)
				}
				testkit.Equal(t, testkit.Read(t, path), want)
			}
		})
	}
}

func checkTypes(t *testing.T, packages types.Importer, texts ...string) {
	t.Helper()
	fset := token.NewFileSet()
	var files []*ast.File
	for _, text := range texts {
		if text != "" {
			file, err := parser.ParseFile(fset, "", text, 0)
			testkit.Must(t, err)
			files = append(files, file)
		}
	}
	config := types.Config{Importer: packages, GoVersion: "go1.12"}
	if _, err := config.Check("p", fset, files, nil); err != nil {
		t.Errorf("%v in:\n%s", err, texts[0])
	}
}

func TestATestCanWaitForAWholeSecond(t *testing.T) {
	dir := testkit.Tree(t, "-- p.go --\npackage p\n\nfunc TestA() {\n\tTestA()\n}\n")
	file, err := readSource(filepath.Join(dir, "p.go"))
	testkit.Must(t, err)
	testkit.Must(t, file.addWaitForSecond("TestA", 3*time.Millisecond))
	text, oldLines := file.edited()
	testkit.Contains(t, string(text), ".Add(time.Second - 3*time.Millisecond)")
	checkTypes(t, importer.Default(), string(text))
	testkit.Equal(t, oldLines, []int{1, 1, 1, 2, 3, 4, 4, 5, 6})
}

func TestTheOrderOfTheSourceNeedsNoSeed(t *testing.T) {
	flags, err := orderFlags(t.Context(), []string{"TestA", "TestB", "TestC"}, []string{"ExampleA", "TestA", "TestC"})
	testkit.Must(t, err)
	testkit.Equal(t, len(flags), 0)
}
