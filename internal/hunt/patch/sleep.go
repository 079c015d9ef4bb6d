package patch

import (
	"fmt"
	"go/ast"
	"go/token"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/inject"
)

// sleep is a stall as a patch expresses it.
type sleep struct {
	at inject.Point
	// twins counts the earlier points with the same statement on the same line.
	twins  int
	length time.Duration
	hits   int // in one pass of the tests
	// first and last are the hits that sleep. If they are zero, all do.
	first, last int
}

// site is where a statement can be added: before another, or before the closing brace
// of a function.
type site struct {
	pos     token.Pos
	isBrace bool
	in      ast.Decl
}

func (f *sourceFile) addSleep(s sleep, counter string) error {
	where, found := f.siteOf(s.at, s.twins)
	if !found {
		return fmt.Errorf("a patch cannot express the stall at %s: no statement starts there", s.at.Where())
	}
	var atomic string
	if s.first > 0 { // first, since imports in one place keep their order
		atomic = f.packageName("sync/atomic", where.in)
	}
	timePackage := f.packageName("time", where.in)
	call := fmt.Sprintf("%s.Sleep(%s)", timePackage, durationCode(s.length, timePackage))
	if s.first == 0 {
		f.addStatement(where, "", call)
		return nil
	}

	// Unlike atomic.Int32, this is in every Go that a go.mod can name.
	hit := fmt.Sprintf("%s.AddInt32(&%s, 1)", atomic, counter)
	condition := fmt.Sprintf("%s == %d", hit, s.first)
	if s.last > s.first {
		condition = fmt.Sprintf("hit := %s; hit >= %d && hit <= %d", hit, s.first, s.last)
	}
	f.addStatement(where, condition, call)
	f.insertAfter(where.in.End(), "\n\n", "var "+counter+" int32")
	return nil
}

// addWaitForSecond makes a test start a little before a whole second.
func (f *sourceFile) addWaitForSecond(test string, lead time.Duration) error {
	fn := f.function(test)
	if fn == nil || len(fn.Body.List) == 0 {
		return fmt.Errorf("a patch cannot express the start before a whole second: %s in %s is empty", test, gotest.Shown(f.path))
	}
	where := site{pos: fn.Body.List[0].Pos(), in: fn}
	timePackage := f.packageName("time", fn)
	const code = "%[1]s.Sleep(%[1]s.Until(%[1]s.Now().Add(%[2]s).Truncate(%[1]s.Second).Add(%[1]s.Second - %[3]s)))"
	length := durationCode(lead, timePackage)
	f.addStatement(where, "", fmt.Sprintf(code, timePackage, length, strings.ReplaceAll(length, " ", "")))
	return nil
}

// addRemark puts a comment above a test.
func (f *sourceFile) addRemark(test, remark string) {
	if fn := f.function(test); fn != nil && f.startsLine(fn.Pos()) {
		f.insertAbove(fn.Pos(), "// "+remark)
	} else {
		f.insert(len(f.text), "\n// "+remark+"\n")
	}
}

func (f *sourceFile) function(name string) *ast.FuncDecl {
	for _, decl := range f.syntax.Decls {
		if fn, isFunction := decl.(*ast.FuncDecl); isFunction && fn.Recv == nil && fn.Name.Name == name && fn.Body != nil {
			return fn
		}
	}
	return nil
}

// addStatement adds a call, under a condition if there is one.
func (f *sourceFile) addStatement(where site, condition, call string) {
	if !f.startsLine(where.pos) {
		if condition != "" {
			call = fmt.Sprintf("if %s { %s }", condition, call)
		}
		if where.isBrace {
			f.insert(f.offset(where.pos), "; "+call+" ")
		} else {
			f.insert(f.offset(where.pos), call+"; ")
		}
		return
	}
	lines := []string{call + " // added to make the test fail"}
	if condition != "" {
		lines = []string{"if " + condition + " {", "\t" + lines[0], "}"}
	}
	if where.isBrace {
		for i := range lines {
			lines[i] = "\t" + lines[i]
		}
	}
	f.insertAbove(where.pos, lines...)
}

// siteOf finds a point's statement. It visits them in the order in which points are numbered.
func (f *sourceFile) siteOf(point inject.Point, twins int) (site, bool) {
	var sites []site
	for _, decl := range f.syntax.Decls {
		for n := range ast.Preorder(decl) {
			if body := bodyOf(n); body != nil && point.Statement == "}" && f.line(body.Rbrace) == point.Line {
				sites = append(sites, site{pos: body.Rbrace, isBrace: true, in: decl})
			}
			for _, stmt := range statementsOf(n) {
				if f.line(stmt.Pos()) == point.Line && f.firstLine(stmt) == point.Statement {
					sites = append(sites, site{pos: stmt.Pos(), in: decl})
				}
			}
		}
	}
	if twins >= len(sites) {
		return site{}, false
	}
	return sites[twins], true
}

// bodyOf returns that of a function which can have a statement at its end.
func bodyOf(n ast.Node) *ast.BlockStmt {
	if fn, ok := n.(*ast.FuncDecl); ok && fn.Type.Results.NumFields() == 0 {
		return fn.Body
	}
	if fn, ok := n.(*ast.FuncLit); ok && fn.Type.Results.NumFields() == 0 {
		return fn.Body
	}
	return nil
}

func statementsOf(n ast.Node) []ast.Stmt {
	switch n := n.(type) {
	case *ast.BlockStmt:
		return n.List
	case *ast.CaseClause:
		return n.Body
	case *ast.CommClause:
		return n.Body
	default:
		return nil
	}
}

// firstLine spells a statement as a recipe does.
func (f *sourceFile) firstLine(stmt ast.Stmt) string {
	const limit = 200
	start, end := f.offset(stmt.Pos()), f.offset(stmt.End())
	line, _, _ := strings.Cut(f.text[start:min(end, start+limit)], "\n")
	return strings.Join(strings.Fields(strings.ToValidUTF8(line, "")), " ")
}

func durationCode(d time.Duration, timePackage string) string {
	unit, name := time.Microsecond, "Microsecond"
	if d%time.Second == 0 {
		unit, name = time.Second, "Second"
	} else if d%time.Millisecond == 0 {
		unit, name = time.Millisecond, "Millisecond"
	}
	return fmt.Sprintf("%d * %s.%s", max(1, int64(d/unit)), timePackage, name)
}
