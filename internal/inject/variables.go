package inject

import (
	"fmt"
	"go/ast"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
)

// sharedByDefault has the variables of the standard library that its functions change.
var sharedByDefault = map[string]string{"net/http": "DefaultServeMux", "flag": "CommandLine"}

// registerVariables tells the hook of the file's package variables, and of those of
// other packages that it assigns to. It reports whether there are any.
func (f *sourceFile) registerVariables() bool {
	var calls []string
	for _, decl := range f.syntax.Decls {
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.VAR {
			for _, spec := range group.Specs {
				for _, name := range spec.(*ast.ValueSpec).Names {
					if name.Name != "_" {
						calls = append(calls, registration(f.syntax.Name.Name+"."+name.Name, name.Name))
					}
				}
			}
		}
	}
	for _, name := range f.importedVariables() {
		calls = append(calls, registration(name, name))
	}
	if calls != nil {
		f.insert(f.syntax.FileEnd, "\nfunc init() { "+strings.Join(calls, "; ")+" }\n")
	}
	return calls != nil
}

func registration(name, variable string) string {
	return fmt.Sprintf("%s.Register(%q, &%s)", hookName, name, variable)
}

func (f *sourceFile) importedVariables() (names []string) {
	imports := map[string]string{}
	for _, spec := range f.syntax.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		if spec.Name == nil && importPath != "C" {
			imports[path.Base(importPath)] = importPath
		}
	}
	var assigned []*ast.SelectorExpr
	ast.Inspect(f.syntax, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for _, target := range n.Lhs {
				assigned = append(assigned, outermostSelector(target))
			}
		case *ast.SelectorExpr:
			_, isQualified := n.X.(*ast.Ident)
			return !isQualified
		case *ast.Ident:
			delete(imports, n.Name) // on its own, the name is not that of a package
		}
		return true
	})
	for _, selector := range assigned {
		if selector != nil && imports[selector.X.(*ast.Ident).Name] != "" && selector.Sel.IsExported() {
			names = append(names, fmt.Sprint(selector.X, ".", selector.Sel))
		}
	}
	for name, importPath := range imports {
		if variable := sharedByDefault[importPath]; variable != "" && isTestFile(f.positions.Name()) {
			names = append(names, name+"."+variable)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// outermostSelector returns the a.B of a.B.C[0], or nil.
func outermostSelector(e ast.Expr) *ast.SelectorExpr {
	switch e := e.(type) {
	case *ast.SelectorExpr:
		if _, isName := e.X.(*ast.Ident); isName {
			return e
		}
		return outermostSelector(e.X)
	case *ast.IndexExpr:
		return outermostSelector(e.X)
	default:
		return nil
	}
}
