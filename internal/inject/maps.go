package inject

import (
	"cmp"
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/gcexportdata"

	"github.com/flakelab/flakelab/internal/gotest"
)

type sourceLine struct {
	path string
	line int
}

// MapLoops returns those of the points that range over a map. Only types can
// tell, and loading them takes a while, so it is asked only when it matters.
func (o *Overlay) MapLoops(ctx context.Context, tool gotest.Tool, tested gotest.Package, points []int) ([]int, error) {
	points = slices.DeleteFunc(slices.Clone(points), func(i int) bool { return o.points[i].Traits&Ranges == 0 })
	if len(points) == 0 {
		return nil, nil
	}
	all, err := tool.List(ctx, "-export", "-deps", "-test", tested.ImportPath)
	exports := map[string]string{}
	for _, pkg := range all {
		exports[pkg.ImportPath] = pkg.Export
	}
	overMap := map[sourceLine]bool{}
	for _, pkg := range all {
		if !slices.ContainsFunc(points, func(i int) bool { return filepath.Dir(o.points[i].Path) == o.original(pkg.Dir) }) {
			continue
		}
		for _, at := range mapLoopsIn(pkg, exports) {
			overMap[sourceLine{o.original(at.Filename), at.Line}] = true
		}
	}
	return slices.DeleteFunc(points, func(i int) bool { return !overMap[sourceLine{o.points[i].Path, o.points[i].Line}] }), err
}

func mapLoopsIn(pkg gotest.Package, exports map[string]string) (loops []token.Position) {
	fset := token.NewFileSet()
	var files []*ast.File
	for _, name := range slices.Concat(pkg.GoFiles, pkg.CgoFiles) {
		if file, err := gotest.ParseFile(fset, filepath.Join(pkg.Dir, name), nil); err == nil {
			files = append(files, file)
		}
	}
	info := types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	config := types.Config{
		FakeImportC: true,
		Error:       func(error) {}, // an expression without a type is just not reported
		Importer:    exportImporter{fset, pkg.ImportMap, exports, map[string]*types.Package{}},
	}
	_, _ = config.Check(pkg.ImportPath, fset, files, &info)
	for _, file := range files {
		for n := range ast.Preorder(file) {
			if loop, ok := n.(*ast.RangeStmt); ok && info.TypeOf(loop.X) != nil {
				if _, isMap := info.TypeOf(loop.X).Underlying().(*types.Map); isMap {
					loops = append(loops, fset.PositionFor(loop.Pos(), false))
				}
			}
		}
	}
	return loops
}

// exportImporter reads export data with x/tools, which unlike go/importer also
// knows that of the Go release after the one that built flakelab.
type exportImporter struct {
	fset               *token.FileSet
	importMap, exports map[string]string
	imported           map[string]*types.Package
}

func (e exportImporter) Import(path string) (*types.Package, error) {
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	file, err := os.Open(e.exports[cmp.Or(e.importMap[path], path)])
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := gcexportdata.NewReader(file) //nolint:staticcheck // needed for Go before 1.28
	if err != nil {
		return nil, err
	}
	return gcexportdata.Read(data, e.fset, e.imported, path)
}
