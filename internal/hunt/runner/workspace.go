// Package runner builds and runs real tests, always in private copies of the
// checkout. The go command runs there too, since it can write go.sum.
//
// The tests are built in one copy, called home, whose path is the same each time
// so that Go's build cache serves. Paths that leave this package are the user's.
package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/loadgen"
)

// Options says which tests are wanted.
type Options struct {
	Dir      string   // the user's folder; empty for the working directory
	Env      []string // added for go commands
	Packages []string
	Flags    gotest.Flags // -run and -skip select the tests
}

// Workspace is the packages in which the flags select a test.
type Workspace struct {
	Packages []*trial.Package
	Machine  trial.Machine
	// Flags are the go test flags in force, those from GOFLAGS too.
	Flags gotest.Flags
	Notes []string

	*checkout
	tool     gotest.Tool // runs at home
	pattern  gotest.Pattern
	hardware loadgen.Machine
	runs     atomic.Int64

	overlayMu sync.Mutex
	overlay   *inject.Overlay
}

// NoTestError says that the flags select no test.
type NoTestError struct{ Packages, Pattern string }

func (e NoTestError) Error() string {
	if e.Pattern == "" {
		return fmt.Sprintf("there is no test in %q; pass any build tags after --", e.Packages)
	}
	return fmt.Sprintf("no test in %q matches %q; check the name, and pass any build tags after --", e.Packages, e.Pattern)
}

// ignoredFlags are common in a command copied from CI, and are a hunt's to choose.
var ignoredFlags = strings.Fields("count shuffle failfast outputdir coverprofile cpuprofile memprofile blockprofile mutexprofile trace")

// Open copies the checkout and finds the tests. The caller must call Close.
func Open(ctx context.Context, o Options) (*Workspace, error) {
	tool, err := gotest.NewTool(ctx, o.Dir, o.Flags, o.Env...)
	if err != nil {
		return nil, err
	}
	err = tool.Flags.Refuse("flakelab builds and runs the tests itself", "c", "o", "n", "overlay", "list", "bench", "fuzz")
	if err != nil {
		return nil, err
	}
	tool.Flags = tool.Flags.Without(ignoredFlags...)
	w := &Workspace{Flags: tool.Flags, hardware: loadgen.ThisMachine()}
	if w.pattern, err = gotest.ParsePattern(tool.Flags.Value("run")); err != nil {
		return nil, err
	}
	if w.checkout, err = copyCheckout(ctx, tool, o); err != nil {
		return nil, err
	}
	w.tool, w.Machine = w.atHome(tool), w.machine()
	if left := w.source.LeftOut(); len(left) > 0 {
		for i := range left {
			left[i] = gotest.Shown(left[i])
		}
		w.Notes = append(w.Notes, "The checkout is large, so the tests ran in a copy without "+trial.Listed(left)+".")
	}
	if err := w.findPackages(ctx, o.Packages); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Workspace) machine() trial.Machine {
	const mostRuns = 64
	cpus := w.hardware.UsableCPUs
	var mu sync.Mutex
	meter := loadgen.NewMeter(new(loadgen.Running))
	return trial.Machine{
		CPUs: cpus, MostRuns: max(mostRuns, 2*cpus), Memory: int64(w.hardware.FreeMiB) << 20 / 2,
		IdleCPUs: func() float64 {
			mu.Lock()
			defer mu.Unlock()
			usage := meter.Lap(0)
			return float64(w.hardware.VisibleCPUs) - usage.Busy/usage.Wall
		},
	}
}

func (w *Workspace) findPackages(ctx context.Context, patterns []string) error {
	atHome := slices.Clone(patterns)
	for i, pattern := range patterns {
		atHome[i] = inCopy(w.home, pattern)
	}
	listed, err := w.tool.Find(ctx, atHome)
	if err != nil {
		return w.userError(err)
	}
	for _, p := range listed {
		if p.Error != nil && p.Dir == "" || p.Error != nil && len(listed) == 1 {
			return w.userError(fmt.Errorf("%s: %s (build tags go after --)", p.ImportPath, p.Error.Err))
		}
		pkg, err := w.newPackage(p)
		if err != nil {
			return err
		}
		if len(pkg.Selected) > 0 || pkg.Err != nil {
			w.Packages = append(w.Packages, pkg)
		}
	}
	if w.Packages == nil {
		return NoTestError{strings.Join(patterns, " "), w.Flags.Value("run")}
	}
	return nil
}

func (w *Workspace) newPackage(p gotest.Package) (*trial.Package, error) {
	pkg := &trial.Package{
		ImportPath: p.ImportPath, Declared: map[string]trial.Line{},
		Timeout: w.Flags.Timeout(), HasRace: w.Flags.On("race"), Incomplete: len(w.source.LeftOut()) > 0,
	}
	pkg.Target = newTarget(w, p, pkg)
	source, err := p.ParseTests()
	if p.Error != nil {
		err = fmt.Errorf("%s: %s", p.ImportPath, p.Error.Err)
	}
	pkg.Err = w.userError(err)

	// An internal and an external test can share a name, and then always run together.
	funcs := slices.DeleteFunc(source.Funcs, func(f gotest.Func) bool {
		_, isSecond := pkg.Declared[f.Name]
		if !isSecond {
			pkg.Declared[f.Name] = trial.Line{Path: w.original(f.Pos.Filename), Number: f.Pos.Line}
		}
		return isSecond
	})
	if pkg.Tests, err = w.Flags.Without("run").Selected(funcs); err != nil {
		return nil, err
	}
	if pkg.Selected, err = w.Flags.Selected(funcs); err != nil {
		return nil, err
	}
	if len(pkg.Selected) > 0 && (p.Module == nil || !p.Module.Main) {
		return nil, fmt.Errorf("%s is not in the current module; run flakelab in a checkout of its module", p.ImportPath)
	}
	return pkg, nil
}

// atHome returns the go command as it runs in the home copy.
func (w *Workspace) atHome(tool gotest.Tool) gotest.Tool {
	tool.Dir = inCopy(w.home, w.dir)
	if w.workFile != "" {
		tool.Env = append(slices.Clip(tool.Env), "GOWORK="+inCopy(w.home, w.workFile))
	}
	if modfile := tool.Flags.Value("modfile"); filepath.IsAbs(modfile) {
		tool.Flags = tool.Flags.With("modfile", inCopy(w.home, modfile))
	}
	return tool
}
