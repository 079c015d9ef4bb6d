package change

import (
	"go/ast"
	"go/build/constraint"
	"go/scanner"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// declaration is a function, a type, or one line of variables or constants.
type declaration struct {
	path        string
	first, last int // lines
	// function is the name of one that is no method. values has the names of anything else.
	function string
	values   []string
	// implicit names one that takes effect without being named: a method, init, or the
	// import of a package for its own init.
	implicit string
	isImport bool
	// code is the same however it is laid out or commented. It holds the build constraint,
	// and the paths of the imports that it uses.
	code string
	// uses has the names in it, and selects those after a dot.
	uses, selects map[string]bool
}

func declarationsIn(name string, source []byte) ([]declaration, error) {
	files := token.NewFileSet()
	file, err := gotest.ParseFile(files, name, source)
	if err != nil {
		return nil, err
	}
	var all []declaration
	add := func(node ast.Node, d declaration) {
		from, to := files.PositionFor(node.Pos(), false), files.PositionFor(node.End(), false)
		d.path, d.first, d.last = name, from.Line, to.Line
		d.scan(source[from.Offset:max(from.Offset, to.Offset)])
		d.code += constraintOf(file)
		for _, imported := range file.Imports {
			if d.uses[nameOf(imported)] {
				d.code += imported.Path.Value
			}
		}
		all = append(all, d)
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			switch name := decl.Name.Name; {
			case decl.Recv.NumFields() > 0:
				add(decl, declaration{implicit: strings.TrimPrefix(types.ExprString(decl.Recv.List[0].Type), "*") + "." + name})
			case name == "init":
				add(decl, declaration{implicit: name})
			default:
				add(decl, declaration{function: name})
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if names := namesOf(spec); names != nil {
					add(spec, declaration{values: names})
				} else if imported, isImport := spec.(*ast.ImportSpec); isImport && nameOf(imported) == "_" {
					add(spec, declaration{implicit: imported.Path.Value, isImport: true})
				}
			}
		}
	}
	return all, nil
}

func constraintOf(file *ast.File) string {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if comment.Pos() < file.Package && constraint.IsGoBuild(comment.Text) {
				return strings.TrimSpace(comment.Text)
			}
		}
	}
	return ""
}

var majorVersion = regexp.MustCompile(`[./]v\d+$`)

// nameOf takes a package to be called like the end of its path, as nearly all are.
func nameOf(imported *ast.ImportSpec) string {
	if imported.Name != nil {
		return imported.Name.Name
	}
	return path.Base(majorVersion.ReplaceAllString(strings.Trim(imported.Path.Value, "\"`"), ""))
}

func namesOf(spec ast.Spec) (names []string) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		names = append(names, spec.Name.Name)
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			names = append(names, name.Name)
		}
	}
	return names
}

func (d *declaration) scan(source []byte) {
	var mode scanner.Mode
	if strings.HasPrefix(d.function, "Example") {
		mode = scanner.ScanComments // its expected output is one
	}
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, mode)
	var code strings.Builder
	d.uses, d.selects = map[string]bool{}, map[string]bool{}
	for previous := token.ILLEGAL; previous != token.EOF; {
		_, kind, text := s.Scan()
		if kind == token.IDENT && previous == token.PERIOD {
			d.selects[text] = true
		} else if kind == token.IDENT && text != "_" {
			d.uses[text] = true
		}
		// These two come and go with the ends of lines.
		if kind != token.SEMICOLON && kind != token.COMMA {
			code.WriteString(kind.String() + text + " ")
		}
		previous = kind
	}
	d.code = code.String()
}
