package directive

import (
	"go/format"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/testkit"
)

// readText reads a package whose one test file has the given text.
func readText(t *testing.T, text []byte) (gotest.Func, Set, error) {
	t.Helper()
	p := gotest.Package{Dir: t.TempDir(), TestGoFiles: []string{"a_test.go"}}
	testkit.Must(t, os.WriteFile(filepath.Join(p.Dir, "a_test.go"), text, 0o644))
	source, err := p.ParseTests()
	testkit.Must(t, err)
	found, err := Read(p, source)
	return source.Funcs[0], found[source.Funcs[0].Name], err
}

func fileWith(above string) string {
	return "package p\n\nimport \"testing\"\n\n" + above + "func TestA(t *testing.T) {}\n"
}

func TestAddingAndRemovingKeepsTheFile(t *testing.T) {
	q := Quarantine{Subtest: "a/b", Until: time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC), Reason: "a race"}
	for name, above := range map[string]string{
		"no comment":        "",
		"prose":             "// TestA tests.\n",
		"another directive": "// TestA tests.\n//\n//nolint:all\n",
		"a block":           "/* TestA tests. */\n",
		"a detached one":    "// Tests follow.\n\n",
		"a line directive":  "//line other.go:99\n",
	} {
		clean := fileWith(above)
		for form, text := range map[string]string{"clean": clean, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")} {
			t.Run(name+", "+form, func(t *testing.T) {
				f, _, _ := readText(t, []byte(text))
				added, err := Insert([]byte(text), f.Pos, f.Doc != nil, q)
				testkit.Must(t, err)
				_, set, err := readText(t, added)
				testkit.Must(t, err)
				testkit.Equal(t, set.Quarantines[0].Comment(), "//flakelab:quarantine subtest=a/b until=2027-03-01 a race")
				if form == "clean" {
					formatted, _ := format.Source(added)
					testkit.Equal(t, string(added), string(formatted))
				} else {
					testkit.Equal(t, strings.Count(string(added), "\r\n"), strings.Count(string(added), "\n"))
				}
				replaced := Replace(added, set.Quarantines[0], Quarantine{Subtest: "a/b", Reason: "new"})
				testkit.Equal(t, string(replaced), strings.Replace(string(added), "until=2027-03-01 a race", "new", 1))
				testkit.Equal(t, string(Delete(added, set.Quarantines[0])), text)
			})
		}
	}
}

func TestAMistakeIsNeverTakenForAReason(t *testing.T) {
	for words, want := range map[string]string{
		"subtest=a":                  "needs a reason",
		"slow subtest=a":             "before the reason",
		"subtests=a slow":            "before the reason",
		"subtest=a subtest=b slow":   "one subtest",
		"subtest= slow":              "before the reason",
		`subtest="a b" slow`:         "with _ for each space",
		"subtest=a slow until=today": "until=2027-03-01",
		"subtest=a slow\n//flakelab:quarantine subtest=a slower": "given twice",
	} {
		_, _, err := readText(t, []byte(fileWith("//flakelab:quarantine "+words+"\n")))
		if err == nil {
			t.Fatalf("%q was accepted", words)
		}
		testkit.Contains(t, err.Error(), want)
	}
	for _, reason := range []string{"subtest=a b", "until=2027-03-01 b", "a\x00b", "a\u202eb", " "} {
		if (Quarantine{Reason: reason}).Check() == nil {
			t.Errorf("the reason %q was accepted", reason)
		}
	}
}
