package change

import (
	"go/ast"
	"go/scanner"
	"go/token"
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
	// code is the same however it is laid out or commented.
	code string
	// uses has the names in it, and selects those after a dot.
	uses, selects map[string]bool
}

func declarationsIn(path string, source []byte) ([]declaration, error) {
	files := token.NewFileSet()
	file, err := gotest.ParseFile(files, path, source)
	if err != nil {
		return nil, err
	}
	var all []declaration
	add := func(node ast.Node, d declaration) {
		from, to := files.PositionFor(node.Pos(), false), files.PositionFor(node.End(), false)
		d.path, d.first, d.last = path, from.Line, to.Line
		d.scan(source[from.Offset:max(from.Offset, to.Offset)])
		all = append(all, d)
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				add(decl, declaration{function: decl.Name.Name})
			} else {
				add(decl, declaration{})
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if names := namesOf(spec); names != nil {
					add(spec, declaration{values: names})
				}
			}
		}
	}
	return all, nil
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
