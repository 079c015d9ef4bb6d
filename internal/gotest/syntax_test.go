package gotest

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

func TestParseTestsReadsGo127(t *testing.T) {
	dir := testkit.Tree(t, `
-- a_test.go --
package a_test
type inner struct{ n int }
type box[E any] struct{ inner }
func (b *box[E]) convert[K comparable, V ~int | ~string](k K) (v V) { return v }
// About TestAfter.
func TestAfter(t *testing.T) {
	b := box[int]{n: 1}
	b.convert[string, int]("")
	_ = (*box[int]).convert[string, int]
}
func Example() {
	_ = box[int]{}
	// Output:
}
`)
	source, err := Package{Dir: dir, XTestGoFiles: []string{"a_test.go"}}.ParseTests()
	testkit.Must(t, err)
	names, err := Flags{}.Selected(source.Funcs)
	testkit.Must(t, err)
	testkit.Equal(t, names, []string{"TestAfter", "Example"})
	testkit.Equal(t, source.Funcs[0].Doc.Text(), "About TestAfter.\n")
	testkit.Equal(t, source.Funcs[0].Pos.Line, 6)
}

func TestParseFileKeepsEveryGenericMethod(t *testing.T) {
	const methods = 30 // more errors than the parser puts up with by default
	source := "package a\n" + strings.Repeat("func (box) id[T any](v T) T { return v }\n", methods)
	file, err := ParseFile(token.NewFileSet(), "unread.go", []byte(source))
	testkit.Must(t, err)
	testkit.Equal(t, len(file.Decls), methods)
	testkit.Equal(t, len(file.Decls[methods-1].(*ast.FuncDecl).Body.List), 1)
}

func TestParseFileRefusesABrokenTree(t *testing.T) {
	for name, source := range map[string]string{
		"empty":           "",
		"no package":      "func f() {}",
		"bad declaration": "package a\nnonsense\n",
		"bad statement":   "package a\nfunc f() { else }\n",
		"bad expression":  "package a\nvar x = 1 + )\n",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := ParseFile(token.NewFileSet(), "broken.go", []byte(source))
			testkit.Contains(t, fmt.Sprint(err), "broken.go:", "expected")
		})
	}
}

func TestParseFileReportsAMissingFile(t *testing.T) {
	_, err := ParseFile(token.NewFileSet(), filepath.Join(t.TempDir(), "missing.go"), nil)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
