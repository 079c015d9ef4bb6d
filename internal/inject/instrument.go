package inject

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// hookName is what instrumented files call the hook package.
const hookName = "flakelab_"

type insertion struct {
	offset int
	text   string
}

type instrumenter struct {
	file       *token.File
	source     []byte
	path, name string
	firstID    int
	points     []Point
	insertions []insertion
}

// instrument returns a file's text with its delay points, numbered from
// firstID. It inserts text within lines rather than printing the syntax tree
// again, which is what keeps line numbers, directives and cgo preambles.
func instrument(path string, module *gotest.Module, firstID int) ([]byte, []Point, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, path, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, nil, err
	}
	in := &instrumenter{file: fset.File(file.Package), source: source, path: path, name: relative(module, path), firstID: firstID}
	in.insert(file.Name.End(), fmt.Sprintf("; import %s %q", hookName, module.Path+"/"+hookFolder))
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); !ok || !mustNotCall(fn) {
			in.declaration(decl)
		}
	}
	slices.SortStableFunc(in.insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var text []byte
	copied := 0
	for _, i := range in.insertions {
		text, copied = append(append(text, source[copied:i.offset]...), i.text...), i.offset
	}
	return append(text, source[copied:]...), in.points, nil
}

func mustNotCall(fn *ast.FuncDecl) bool {
	return fn.Doc != nil && slices.ContainsFunc(fn.Doc.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, "//go:nosplit") })
}

func (in *instrumenter) insert(pos token.Pos, text string) {
	in.insertions = append(in.insertions, insertion{in.file.Offset(pos), text})
}

func (in *instrumenter) declaration(decl ast.Decl) {
	first := len(in.points)
	ast.Inspect(decl, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			in.beforeDeferred(n.Type, n.Body)
		case *ast.FuncLit:
			in.beforeDeferred(n.Type, n.Body)
		case *ast.BlockStmt:
			in.statements(n.List, 0)
		case *ast.CaseClause:
			in.statements(n.Body, 0)
		case *ast.CommClause:
			in.statements(n.Body, Concurrency)
		}
		return true
	})

	points := in.points[first:]
	var inFunction Trait
	for _, p := range points {
		inFunction |= p.Traits
	}
	name := "(package level)"
	if fn, ok := decl.(*ast.FuncDecl); ok {
		name = fn.Name.Name
		if fn.Recv.NumFields() > 0 {
			receiver, _, _ := strings.Cut(strings.TrimLeft(types.ExprString(fn.Recv.List[0].Type), "*"), "[")
			name = receiver + "." + name
		}
	}
	for i := range points {
		p := &points[i]
		p.Function = name
		if p.Distance == Far && (inFunction&scheduling != 0 || strings.HasSuffix(in.path, "_test.go")) {
			p.Distance = Near
		}
	}
}

// statements puts a point before each statement. The first follows whatever
// has the traits given.
func (in *instrumenter) statements(list []ast.Stmt, previous Trait) {
	after := ""
	for _, stmt := range list {
		switch stmt.(type) {
		case *ast.CaseClause, *ast.CommClause, *ast.EmptyStmt:
			continue
		}
		traits, text := traitsOf(stmt), in.firstLine(stmt)
		in.add(stmt.Pos(), "%s.At(%d); ", Point{Place: Place{Statement: text, After: after}, Traits: traits}, previous)
		previous, after = traits, text
	}
}

// beforeDeferred adds a point between a function's last statement and its
// deferred calls.
func (in *instrumenter) beforeDeferred(signature *ast.FuncType, body *ast.BlockStmt) {
	defers := body != nil && slices.ContainsFunc(body.List, func(s ast.Stmt) bool {
		_, ok := s.(*ast.DeferStmt)
		return ok
	})
	if defers && signature.Results.NumFields() == 0 {
		last := body.List[len(body.List)-1]
		in.add(body.Rbrace, "; %s.At(%d); ", Point{Place: Place{Statement: "}", After: in.firstLine(last)}}, traitsOf(last))
	}
}

func (in *instrumenter) add(pos token.Pos, call string, p Point, previous Trait) {
	p.Path, p.File, p.Line = in.path, in.name, in.file.PositionFor(pos, false).Line
	p.Distance = Far
	if (p.Traits|previous)&scheduling != 0 {
		p.Distance = Beside
	}
	in.insert(pos, fmt.Sprintf(call, hookName, in.firstID+len(in.points)))
	in.points = append(in.points, p)
}

func (in *instrumenter) firstLine(stmt ast.Stmt) string {
	const limit = 200
	start := in.file.Offset(stmt.Pos())
	line, _, _ := strings.Cut(string(in.source[start:min(in.file.Offset(stmt.End()), start+limit)]), "\n")
	return strings.Join(strings.Fields(strings.ToValidUTF8(line, "")), " ")
}
