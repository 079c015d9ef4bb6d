package view

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"strings"

	"github.com/flakelab/flakelab/experiments"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/workshop"
)

// codePiece shows a file of the class folder, "01-metrics/registry.go", or of an
// experiment, "singleton/flaky.go".
func codePiece(file string, declarations []string) (render.Piece, error) {
	if text, isHandedOut := workshop.ClassFiles()[file]; isHandedOut {
		return listing(file, text, declarations)
	}
	experiment, err := experiments.Named(path.Dir(file))
	if err != nil {
		return render.Piece{}, err
	}
	text, err := fs.ReadFile(experiment.Source, path.Base(file))
	if err != nil {
		return render.Piece{}, err
	}
	return listing(file, string(text), declarations)
}

func solutionPiece(file string, declarations []string) (render.Piece, error) {
	exercise, err := workshop.Find(path.Dir(file))
	if err != nil {
		return render.Piece{}, err
	}
	return listing(file, exercise.Solution[path.Base(file)], declarations)
}

// listing shows the named declarations of a Go file, or with no names all but its imports.
func listing(file, text string, declarations []string) (piece render.Piece, err error) {
	code := render.Listing{Caption: file, Language: "go"}
	switch {
	case path.Ext(file) != ".go":
		code.Language, code.Text = "text", text
	case len(declarations) == 0:
		code.Text = goPreamble.ReplaceAllString(text, "")
	default:
		code.Text, err = excerpt(file, text, declarations)
	}
	return render.Piece{Code: &code}, err
}

func excerpt(file, text string, names []string) (string, error) {
	positions := token.NewFileSet()
	parsed, err := parser.ParseFile(positions, file, text, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	byName := map[string]string{}
	for _, declaration := range parsed.Decls {
		start, end := positions.Position(declaration.Pos()), positions.Position(declaration.End())
		byName[declaredName(declaration)] = text[start.Offset:end.Offset]
	}
	var chosen []string
	for _, name := range names {
		if byName[name] == "" {
			return "", fmt.Errorf("%s does not declare %s", file, name)
		}
		chosen = append(chosen, byName[name])
	}
	return strings.Join(chosen, "\n\n"), nil
}

// declaredName returns the name of a function, a method or a variable.
func declaredName(declaration ast.Decl) string {
	switch d := declaration.(type) {
	case *ast.FuncDecl:
		return d.Name.Name
	case *ast.GenDecl:
		if d.Tok == token.VAR && len(d.Specs) > 0 {
			return d.Specs[0].(*ast.ValueSpec).Names[0].Name
		}
	}
	return ""
}
