package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flakelab/flakelab/experiments"
	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/report/store"
	"github.com/flakelab/flakelab/internal/report/view"
	"github.com/flakelab/flakelab/loadgen"
)

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the experiments: layer, how to recognise each, and the remedy",
		Example: "  flakelab list",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list := struct {
				Format      int                `json:"format"`
				Experiments []spec.Description `json:"experiments"`
			}{Format: 1}
			for _, e := range experiments.Catalogue {
				list.Experiments = append(list.Experiments, e.Description)
			}
			return show(cmd, view.Catalogue(experiments.Catalogue), list)
		},
	}
	jsonFlag(cmd)
	return cmd
}

func runCommand() *cobra.Command {
	var flags labFlags
	cmd := &cobra.Command{
		Use:   "run [experiment...]",
		Short: "Measure how often the experiments fail, idle and under load",
		Long: `Run measures the flaky, tempting and fixed variant of each experiment, by
default of all of them, and writes the record and its report to a folder.
Keep the machine quiet meanwhile. Ctrl-C reports what was measured.

Exit status: 0 whatever the rates; 2 after a harness error.`,
		Example: `  flakelab run --quick
  flakelab run timing --load idle,processes=4,pauses --gomaxprocs 2 --trials 50
  flakelab run order --out desk
  flakelab run order --out laptop --label "my laptop"`,
		ValidArgs: experiments.Names(),
		RunE: func(cmd *cobra.Command, names []string) error {
			selected, err := experiments.Select(names)
			if err != nil {
				return err
			}
			return flags.measure(cmd, names, func(o lab.Options) (*lab.Plan, error) {
				return lab.PlanExperiments(selected, o)
			})
		},
	}
	cmd.Flags().BoolVar(&flags.options.Quick, "quick", false, "a small run of about half a minute, without sweeps")
	flags.register(cmd, "set by each experiment", "idle,goroutines,processes", "1 and the usable CPUs")
	return cmd
}

// labFlags are the flags that run and measure share.
type labFlags struct {
	options lab.Options
	loads   []string
	out     string
}

func (l *labFlags) register(cmd *cobra.Command, trials, loads, gomaxprocs string) {
	f := cmd.Flags()
	f.SortFlags = false
	f.IntVar(&l.options.Trials, "trials", 0, fmt.Sprintf("trials in each cell, 1 to %d\n(default: %s)", lab.MaxTrials, trials))
	f.StringSliceVar(&l.loads, "load", nil, "`loads`, each perhaps with =LEVEL: idle, goroutines,\nprocesses, memory, disk, pauses\n(default: "+loads+")")
	f.IntSliceVar(&l.options.GOMAXPROCS, "gomaxprocs", nil, fmt.Sprintf("GOMAXPROCS `values`, each 1 to %d\n(default: %s)", lab.MaxGOMAXPROCS, gomaxprocs))
	f.Uint64Var(&l.options.About.Seed, "seed", 0, "seed of every random choice (default: a new one)")
	f.StringVar(&l.options.About.Label, "label", "", "this machine's `name` in side-by-side reports")
	f.StringVar(&l.out, "out", "", "result `folder` (default: a new dated one)")
	jsonFlag(cmd)
	_ = cmd.RegisterFlagCompletionFunc("load", cobra.FixedCompletions(loadgen.Names(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.MarkFlagDirname("out")
}

func (l *labFlags) parse(cmd *cobra.Command, args []string) (lab.Options, error) {
	o := l.options
	if cmd.Flags().Changed("load") && len(l.loads) == 0 {
		l.loads = []string{""}
	}
	for _, text := range l.loads {
		load, err := loadgen.Parse(text)
		if err != nil {
			return o, err
		}
		o.Loads = append(o.Loads, load)
	}
	if !cmd.Flags().Changed("seed") {
		o.About.Seed = rand.Uint64N(1_000_000)
	}
	// The command is recorded without the flags that only say where output goes.
	o.About.Flakelab, o.About.Command = currentVersion(), []string{"flakelab", cmd.Name()}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		word := "--" + f.Name + "=" + f.Value.String()
		if list, ok := f.Value.(pflag.SliceValue); ok {
			word = "--" + f.Name + "=" + strings.Join(list.GetSlice(), ",")
		}
		if f.Name != "out" && f.Name != "json" && f.Name != "label" {
			o.About.Command = append(o.About.Command, strings.TrimSuffix(word, "=true"))
		}
	})
	o.About.Command = append(o.About.Command, args...)
	return o, inRange(cmd, "trials", o.Trials, 1, lab.MaxTrials)
}

// measure is the pipeline: plan, run, read the record back, report.
func (l *labFlags) measure(cmd *cobra.Command, args []string, makePlan func(lab.Options) (*lab.Plan, error)) error {
	options, err := l.parse(cmd, args)
	if err != nil {
		return err
	}
	plan, err := makePlan(options)
	if err != nil {
		return err
	}
	folder, err := store.OpenFolder(l.out)
	if err != nil {
		return err
	}
	defer folder.Close()
	record, err := folder.NewRecord()
	if err != nil {
		return err
	}
	progress, finish := newProgress(cmd.ErrOrStderr(), "blocks")
	stopped := errors.Join(plan.Run(cmd.Context(), record, progress), record.Close())
	finish()

	summary, err := summarise(record.Name())
	if stopped != nil && (err != nil || len(summary.Cells) == 0) {
		folder.DiscardRecord()
		return stopped
	} else if err != nil {
		return err
	}
	if stopped == nil && !summary.Complete {
		stopped = errors.New("harness errors left the run incomplete")
	}
	return errors.Join(stopped, publish(cmd, folder, view.Lab(summary), summary, summary.Cells, summary.Complete))
}

func summarise(path string) (*lab.Summary, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	record, err := lab.ReadRecord(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return lab.Summarise(record), nil
}

// publish writes the files before it prints, so that a closed pipe loses nothing.
func publish(cmd *cobra.Command, folder *store.Folder, document render.Document, data any, cells []*lab.Result, complete bool) error {
	files, err := store.LabFiles(document, data, cells)
	if err != nil {
		return err
	}
	dir, err := folder.Publish(files, complete)
	if err := errors.Join(err, show(cmd, document, data)); err != nil {
		return err
	}
	if dir != folder.Dir {
		cmd.PrintErrf("\nThe earlier result in %s is kept, because this run is incomplete.", folder.Dir)
	}
	cmd.PrintErrf("\nReport: %s\n", filepath.Join(dir, "index.html"))
	return nil
}
