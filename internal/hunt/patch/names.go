package patch

import (
	"go/ast"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// packageName returns a name that means a standard package anywhere in a
// declaration, and adds an import if there is none.
func (f *sourceFile) packageName(importPath string, in ast.Decl) string {
	usual := path.Base(importPath)
	for _, spec := range f.syntax.Imports {
		name := usual
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if pathOf(spec) == importPath && name != "_" && name != "." && !mayShadow(in, name) {
			return name
		}
	}
	if name, isAdded := f.imported[importPath]; isAdded {
		return name
	}
	name, spec := usual, strconv.Quote(importPath)
	if taken := f.takenNames(); taken[usual] {
		name = freeName("std"+usual, taken)
		spec = name + " " + spec
	}
	f.imported[importPath] = name
	f.addImport(importPath, spec)
	return name
}

func pathOf(spec *ast.ImportSpec) string {
	importPath, _ := strconv.Unquote(spec.Path.Value)
	return importPath
}

// mayShadow reports whether a declaration has a name other than beside a dot. A
// package's name stands nowhere else, so that is something of the declaration's own.
func mayShadow(decl ast.Decl, name string) (found bool) {
	ast.PreorderStack(decl, nil, func(n ast.Node, around []ast.Node) bool {
		if ident, isIdent := n.(*ast.Ident); isIdent && ident.Name == name {
			_, isBesideDot := around[len(around)-1].(*ast.SelectorExpr)
			found = found || !isBesideDot
		}
		return true
	})
	return found
}

// takenNames returns those that a new import or variable must not have: any that the
// file uses, and any that a file of its folder declares.
func (f *sourceFile) takenNames() map[string]bool {
	taken := map[string]bool{}
	for n := range ast.Preorder(f.syntax) {
		if ident, isIdent := n.(*ast.Ident); isIdent {
			taken[ident.Name] = true
		}
	}
	dir := filepath.Dir(f.path)
	entries, _ := os.ReadDir(dir) // the build will show a name that was missed
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".go") {
			continue
		}
		if file, err := gotest.ParseFile(token.NewFileSet(), filepath.Join(dir, entry.Name()), nil); err == nil {
			addDeclared(taken, file)
		}
	}
	return taken
}

func addDeclared(names map[string]bool, file *ast.File) {
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			names[n.Name.Name] = names[n.Name.Name] || n.Recv == nil
		case *ast.TypeSpec:
			names[n.Name.Name] = true
		case *ast.ValueSpec:
			for _, name := range n.Names {
				names[name.Name] = true
			}
		}
		return false
	})
}

func freeName(wanted string, taken map[string]bool) string {
	name := wanted
	for n := 2; taken[name]; n++ {
		name = wanted + strconv.Itoa(n)
	}
	return name
}

func (f *sourceFile) addImport(importPath, spec string) {
	var last *ast.GenDecl
	for _, decl := range f.syntax.Decls {
		if imports, isGeneral := decl.(*ast.GenDecl); isGeneral && imports.Tok == token.IMPORT {
			if f.addToBlock(imports, importPath, spec) {
				return
			}
			last = imports
		}
	}
	switch {
	case last != nil:
		f.insertAfter(last.End(), "\n", "import "+spec)
	case len(f.imported) > 1:
		f.insertAfter(f.syntax.Name.End(), "\n", "import "+spec)
	default:
		f.insertAfter(f.syntax.Name.End(), "\n\n", "import "+spec)
	}
}

// addToBlock puts an import in its place in the first group of a block that has one
// on each line, and reports whether the declaration is such a block.
func (f *sourceFile) addToBlock(block *ast.GenDecl, importPath, spec string) bool {
	if !block.Rparen.IsValid() || !f.startsLine(block.Rparen) {
		return false
	}
	var previous *ast.ImportSpec
	for _, s := range block.Specs {
		existing := s.(*ast.ImportSpec)
		if previous != nil && f.line(existing.Pos()) > f.line(previous.End())+1 || pathOf(existing) > importPath {
			break
		}
		previous = existing
	}
	end := block.Lparen + 1
	if previous != nil {
		end = previous.End()
	}
	_, rest := f.around(end)
	if trimmed := strings.TrimSpace(rest); trimmed != "" && !strings.HasPrefix(trimmed, "//") {
		return false
	}
	f.insert(f.offset(end)+len(rest), "\n\t"+spec)
	return true
}
