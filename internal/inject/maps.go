package inject

import (
	"cmp"
	"context"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/flakelab/flakelab/internal/gotest"
)

// MapRanges returns those of the points that range over a map. Only types can
// tell, and loading them takes a while, so it is asked only when it matters.
func (p *Program) MapRanges(ctx context.Context, tool gotest.Tool, tested gotest.Package, points []int) ([]int, error) {
	points = slices.DeleteFunc(slices.Clone(points), func(i int) bool { return p.Points[i].Traits&Ranges == 0 })
	if len(points) == 0 {
		return nil, nil
	}
	all, err := tool.List(ctx, "-export", "-deps", "-test", tested.ImportPath)
	exports := map[string]string{}
	for _, pkg := range all {
		exports[pkg.ImportPath] = pkg.Export
	}
	overMap := map[token.Position]bool{}
	for _, pkg := range all {
		if slices.ContainsFunc(points, func(i int) bool { return filepath.Dir(p.Points[i].Path) == pkg.Dir }) {
			markMapRanges(pkg, exports, overMap)
		}
	}
	return slices.DeleteFunc(points, func(i int) bool {
		return !overMap[token.Position{Filename: p.Points[i].Path, Line: p.Points[i].Line}]
	}), err
}

func markMapRanges(pkg gotest.Package, exports map[string]string, overMap map[token.Position]bool) {
	fset := token.NewFileSet()
	var files []*ast.File
	for _, name := range slices.Concat(pkg.GoFiles, pkg.CgoFiles) {
		if file, err := parser.ParseFile(fset, filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution); err == nil {
			files = append(files, file)
		}
	}
	info := types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	config := types.Config{
		FakeImportC: true,
		Error:       func(error) {}, // an expression without a type is just not reported
		Importer: importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) {
			return os.Open(exports[cmp.Or(pkg.ImportMap[path], path)])
		}),
	}
	_, _ = config.Check(pkg.ImportPath, fset, files, &info)
	for _, file := range files {
		for n := range ast.Preorder(file) {
			if loop, ok := n.(*ast.RangeStmt); ok && info.TypeOf(loop.X) != nil {
				if _, isMap := info.TypeOf(loop.X).Underlying().(*types.Map); isMap {
					at := fset.PositionFor(loop.Pos(), false)
					overMap[token.Position{Filename: at.Filename, Line: at.Line}] = true
				}
			}
		}
	}
}
