package gotest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
)

// ParseFile parses a user's Go file, with its comments and without resolving
// objects. If source is nil, it reads the file at path.
//
// The user's Go may be newer than the parser built into flakelab, and only the
// user's compiler can judge what is valid. So errors are ignored as long as the
// tree is whole: it has a package name, and no part that the parser gave up on.
//
// The parser of Go 1.26 keeps a generic method of Go 1.27 but drops its type
// parameters. To change such a file, edit its text instead of printing the tree.
func ParseFile(fset *token.FileSet, path string, source []byte) (*ast.File, error) {
	if source == nil {
		var err error
		if source, err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	// Without AllErrors the parser stops after ten errors, and returns an empty tree.
	const mode = parser.AllErrors | parser.ParseComments | parser.SkipObjectResolution
	file, err := parser.ParseFile(fset, path, source, mode)
	if err != nil && !isWhole(file) {
		return nil, err
	}
	return file, nil
}

func isWhole(file *ast.File) bool {
	if file.Name.Name == "" {
		return false
	}
	for node := range ast.Preorder(file) {
		switch node.(type) {
		case *ast.BadDecl, *ast.BadStmt, *ast.BadExpr:
			return false
		}
	}
	return true
}
