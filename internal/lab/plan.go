package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/loadgen"
)

// The limits of a run.
const (
	MaxTrials     = 1_000_000 // per cell
	MaxGOMAXPROCS = 1024
	maxConditions = 64
	maxLabel      = 40

	fullBlocks  = 25
	quickBlocks = 5
	// An experiment that compares its conditions needs more, if it has the trials to fill them.
	quickBlocksToCompare, leastTrialsInBlock = 15, 3
	// A trial that waits for the network is slow beside busy goroutines, so that
	// cell gets this many times fewer. Twice the blocks make up for some of that.
	starvedSlowdown = 25
)

// Options are the user's choices. Zero values take the defaults.
type Options struct {
	About      About // Flakelab, Label, Command and Seed; the plan adds the rest
	Trials     int
	Quick      bool
	Loads      []loadgen.Load
	GOMAXPROCS []int
}

// Plan is a run that has been checked and not yet started.
type Plan struct {
	header Header
	// prepare runs before any load, with a folder that lasts for the run.
	prepare func(ctx context.Context, scratch string) (runBlock, error)
}

// runBlock runs trials first to first+count-1 of a cell. A harnessError spoils
// that block; any other error ends the run.
type runBlock func(ctx context.Context, load *loadgen.Running, cell Cell, first, count int) (Tally, proc.Exit, error)

type harnessError struct{ error }

func newPlan(o *Options) (*Plan, error) {
	about := o.About
	about.Format, about.Started, about.Machine = Format, time.Now().UTC().Truncate(time.Second), loadgen.ThisMachine()
	if len([]rune(about.Label)) > maxLabel || strings.ContainsFunc(about.Label, unicode.IsControl) {
		return nil, fmt.Errorf("a label is one line of at most %d characters", maxLabel)
	}
	if o.Trials < 0 || o.Trials > MaxTrials {
		return nil, fmt.Errorf("trials must be from 1 to %d", MaxTrials)
	}
	for _, n := range o.GOMAXPROCS {
		if n < 1 || n > MaxGOMAXPROCS {
			return nil, fmt.Errorf("GOMAXPROCS must be from 1 to %d, not %d", MaxGOMAXPROCS, n)
		}
	}
	for _, load := range o.Loads {
		if err := load.Check(about.Machine); err != nil {
			return nil, err
		}
	}
	if max(1, len(o.Loads))*max(1, len(o.GOMAXPROCS)) > maxConditions {
		return nil, fmt.Errorf("loads times GOMAXPROCS values make more than the limit of %d conditions", maxConditions)
	}
	return &Plan{header: Header{About: about}}, nil
}

// PlanExperiments plans a run of experiments from the catalogue.
func PlanExperiments(selected []spec.Experiment, o Options) (*Plan, error) {
	p, err := newPlan(&o)
	if err != nil {
		return nil, err
	}
	_, noGo := exec.LookPath("go")
	var runnable []spec.Experiment
	for _, e := range selected {
		if e.NeedsGo && noGo != nil {
			p.header.Skipped = append(p.header.Skipped, e.Name+" needs Go, and there is no go on PATH")
			continue
		}
		subject, err := Describe(e)
		if err != nil {
			return nil, err
		}
		runnable = append(runnable, e)
		p.header.Subjects = append(p.header.Subjects, subject)
		p.addExperiment(e, o)
	}
	if len(runnable) == 0 {
		return nil, errors.New(strings.Join(p.header.Skipped, "; "))
	}
	p.prepare = func(ctx context.Context, scratch string) (runBlock, error) {
		return p.prepareWorkers(ctx, scratch, runnable)
	}
	return p, nil
}

func (p *Plan) addExperiment(e spec.Experiment, o Options) {
	trials, blocks := e.Trials, fullBlocks
	if o.Quick {
		trials, blocks = e.QuickTrials, quickBlocks
	}
	trials = cmp.Or(o.Trials, trials)
	if o.Quick && e.Coverage == spec.Swept {
		blocks = max(blocks, min(quickBlocksToCompare, trials/leastTrialsInBlock))
	}

	cpus := p.header.Machine.UsableCPUs
	idle, processes := loadgen.Load{Kind: loadgen.Idle}, loadgen.Load{Kind: loadgen.Processes}
	loads, procs := []loadgen.Load{idle, {Kind: loadgen.Goroutines}, processes}, []int{1, cpus}
	switch e.Coverage {
	case spec.Networked:
		loads = []loadgen.Load{idle, processes}
	case spec.EveryLoad:
		loads, procs = availableLoads(p.header.Machine), []int{cpus}
	case spec.QuietOnly:
		loads, procs = []loadgen.Load{idle}, []int{cpus}
	case spec.BusyOnly:
		loads, procs = []loadgen.Load{processes}, []int{cpus}
	case spec.Grid, spec.Swept:
	}
	for _, variant := range spec.Variants {
		p.addCells(PlannedCell{Cell: Cell{Experiment: e.Name, Variant: variant}, Trials: trials, Blocks: blocks},
			orDefault(o.Loads, loads), orDefault(o.GOMAXPROCS, procs))
		if e.Coverage == spec.Networked && o.Loads == nil {
			few := cmp.Or(o.Trials, max(1, trials/starvedSlowdown))
			p.addCells(PlannedCell{Cell: Cell{Experiment: e.Name, Variant: variant}, Trials: few, Blocks: 2 * blocks},
				[]loadgen.Load{{Kind: loadgen.Goroutines}}, []int{slices.Max(orDefault(o.GOMAXPROCS, procs))})
		}
	}
	if e.Coverage == spec.Swept && !o.Quick && o.Loads == nil && o.GOMAXPROCS == nil {
		sweep := PlannedCell{Cell: Cell{Experiment: e.Name, Variant: spec.Flaky}, Trials: trials, Blocks: blocks, Sweep: true}
		var levels []loadgen.Load
		for _, perCPU := range []int{1, 2, 4} { // the grid has 0 and 3
			levels = append(levels, loadgen.Load{Kind: loadgen.Processes, Level: perCPU * cpus})
		}
		p.addCells(sweep, levels, []int{cpus})
		p.addCells(sweep, []loadgen.Load{idle, processes}, []int{2, max(1, cpus/2), cpus * 3 / 2, 2 * cpus})
	}
}

func availableLoads(m loadgen.Machine) (loads []loadgen.Load) {
	for _, kind := range loadgen.Kinds {
		if load := (loadgen.Load{Kind: kind}); load.Check(m) == nil {
			loads = append(loads, load)
		}
	}
	return loads
}

func orDefault[T any](chosen, fallback []T) []T {
	if len(chosen) > 0 {
		return chosen
	}
	return fallback
}

// addCells adds a copy of cell for each condition that it does not have yet.
func (p *Plan) addCells(cell PlannedCell, loads []loadgen.Load, procs []int) {
	cell.Blocks = min(cell.Blocks, cell.Trials)
	for _, n := range slices.Sorted(slices.Values(procs)) {
		for _, load := range loads {
			if load.Level == (loadgen.Load{Kind: load.Kind}).LevelOn(p.header.Machine) {
				load.Level = 0
			}
			cell.Condition = Condition{load, n}
			if !slices.ContainsFunc(p.header.Cells, func(c PlannedCell) bool { return c.Cell == cell.Cell }) {
				p.header.Cells = append(p.header.Cells, cell)
			}
		}
	}
}

// Describe returns what a record keeps of an experiment.
func Describe(e spec.Experiment) (Subject, error) {
	subject := Subject{Description: e.Description}
	if e.Exact != nil {
		subject.Exact = map[spec.Variant]spec.Fraction{}
		for _, variant := range spec.Variants {
			subject.Exact[variant] = e.Exact(variant)
		}
	}
	if e.Source == nil {
		return subject, nil
	}
	err := fs.WalkDir(e.Source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(e.Source, name)
		subject.Sources = append(subject.Sources, Source{name, string(text)})
		return err
	})
	return subject, err
}
