// Package inject builds test binaries that can be told what to run in which
// order, and where to stall. It works through go's -overlay, so the user's files
// stay as they are, and it keeps every line number.
package inject

import (
	"context"
	"embed"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/inject/hook"
)

// orderSource is one more test file. It exists because -run can choose tests
// but not their order, and a shuffle seed means another order after any edit.
//
//go:embed order.go.txt
var orderSource string

//go:embed hook/*.go
var hookSource embed.FS

const hookFolder = "flakelab_hook"

// Program is a test binary, and the delay points in it.
type Program struct {
	gotest.Binary
	Points []Point
	// Skipped names the files that could not be instrumented, and why.
	Skipped []string
}

// Build builds a package's tests into dir, with no change to any source file.
func Build(ctx context.Context, tool gotest.Tool, p gotest.Package, dir string) (*Program, error) {
	return overlay{}.build(ctx, tool, p, dir)
}

// overlay holds the text of files by their paths.
type overlay map[string][]byte

func (o overlay) build(ctx context.Context, tool gotest.Tool, p gotest.Package, dir string) (*Program, error) {
	o[filepath.Join(p.Dir, "flakelab_order_test.go")] = []byte(strings.Replace(orderSource, "PACKAGE", p.Name, 1))
	replace := map[string]string{}
	for path, text := range o {
		replace[path] = filepath.Join(dir, fmt.Sprintf("%d-%s", len(replace), filepath.Base(path)))
		if err := os.WriteFile(replace[path], text, 0o600); err != nil {
			return nil, err
		}
	}
	index, _ := json.Marshal(map[string]any{"Replace": replace})
	indexPath := filepath.Join(dir, "overlay.json")
	if err := os.WriteFile(indexPath, index, 0o600); err != nil {
		return nil, err
	}
	tool.Flags = tool.Flags.With("overlay", indexPath)
	built, err := tool.Build(ctx, p, dir)
	return &Program{Binary: built}, err
}

// BuildWithPoints builds a package's tests with a delay point before every
// statement of the user's own code that they can reach.
func BuildWithPoints(ctx context.Context, tool gotest.Tool, p gotest.Package, dir string) (*Program, error) {
	files, left, err := ownFiles(ctx, tool, p)
	if err != nil {
		return nil, err
	}
	for {
		o, points := overlay{}, []Point(nil)
		entries, _ := hookSource.ReadDir("hook")
		for _, entry := range entries {
			o[filepath.Join(p.Module.Dir, hookFolder, entry.Name())], _ = hookSource.ReadFile("hook/" + entry.Name())
		}
		for _, path := range files {
			if left[path] != "" {
				continue
			}
			text, found, err := instrument(path, p.Module, len(points))
			if err != nil {
				left[path] = err.Error()
			} else if len(found) > 0 {
				o[path], points = text, append(points, found...)
			}
		}
		program, err := o.build(ctx, tool, p, dir)
		if err == nil {
			program.Points = points
			for _, path := range files {
				if left[path] != "" {
					program.Skipped = append(program.Skipped, relative(p.Module, path)+": "+left[path])
				}
			}
			return program, nil
		}
		blamed := false
		for _, path := range files {
			if o[path] != nil && strings.Contains(err.Error(), filepath.Base(path)+":") {
				left[path], blamed = "it does not compile with delay points", true
			}
		}
		if !blamed {
			return nil, err
		}
	}
}

// ownFiles returns the user's source files in a test binary, and the reasons
// for leaving some of them alone.
func ownFiles(ctx context.Context, tool gotest.Tool, p gotest.Package) (files []string, left map[string]string, err error) {
	all, err := tool.List(ctx, "-deps", "-test", p.ImportPath)
	left = map[string]string{}
	for _, dep := range all {
		if dep.Module == nil || !dep.Module.Main || dep.ImportPath == p.ImportPath+".test" {
			continue
		}
		for _, name := range slices.Concat(dep.GoFiles, dep.CgoFiles) {
			files = append(files, filepath.Join(dep.Dir, name))
		}
		for _, name := range slices.Concat(dep.EmbedFiles, dep.TestEmbedFiles, dep.XTestEmbedFiles) {
			left[filepath.Join(dep.Dir, name)] = "its text is embedded"
		}
	}
	slices.Sort(files)
	return slices.Compact(files), left, err
}

func relative(m *gotest.Module, path string) string {
	if rel, err := filepath.Rel(m.Dir, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// Delay stalls whichever goroutine makes the hits First to Last of a point.
type Delay struct {
	Point       int // an index into Program.Points
	First, Last int
	For         time.Duration
}

// Arm prepares one run in an empty folder, and returns its environment. With no
// tests named, the binary's own flags choose them.
func (p *Program) Arm(dir string, tests []string, delays []Delay) (env []string, err error) {
	if tests != nil {
		path := filepath.Join(dir, "order")
		env, err = append(env, "FLAKELAB_ORDER="+path), os.WriteFile(path, []byte(strings.Join(tests, "\n")), 0o600)
	}
	if err != nil || len(p.Points) == 0 {
		return env, err
	}
	plan := ""
	for _, d := range delays {
		for _, n := range []int{d.Point, d.First, d.Last, int(d.For.Microseconds())} {
			plan += strconv.Itoa(n) + " "
		}
	}
	path := filepath.Join(dir, "hits")
	return append(env, hook.HitsVariable+"="+path, hook.StallsVariable+"="+plan), os.WriteFile(path, make([]byte, 4*len(p.Points)), 0o600)
}

// Hits returns how often the run armed in dir reached each point that it reached.
func (p *Program) Hits(dir string) map[int]int {
	counters, _ := os.ReadFile(filepath.Join(dir, "hits"))
	hits := map[int]int{}
	for point := range min(len(counters)/4, len(p.Points)) {
		if n := binary.NativeEndian.Uint32(counters[4*point:]); n > 0 {
			hits[point] = int(n)
		}
	}
	return hits
}

// MaxHit is the last hit of a point that can be stalled.
const MaxHit = hook.MaxHits
