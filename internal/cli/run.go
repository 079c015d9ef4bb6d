package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flakelab/flakelab/experiments"
	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/report/store"
	"github.com/flakelab/flakelab/internal/report/view"
	"github.com/flakelab/flakelab/loadgen"
)

func runCommand() *cobra.Command {
	var flags labFlags
	cmd := &cobra.Command{
		Use:   "run [experiment...]",
		Short: "Measure how often the experiments fail, idle and under load",
		Long: `Run measures the flaky, tempting and fixed variant of each experiment, by
default of all of them, and writes the record and its report to a folder.
Keep the machine quiet meanwhile. Ctrl-C reports what was measured.

It ends in one table of the main rates. Each experiment's own tables come before
that if they are short. The folder has everything, and --details prints it.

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
	cmd.Flags().BoolVar(&flags.options.Quick, "quick", false, "a small run of about a minute, without sweeps")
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
	detailsFlag(cmd)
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
	// The command is recorded without the flags that only shape the output.
	o.About.Flakelab, o.About.Command = currentVersion(), []string{"flakelab", cmd.Name()}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		word := "--" + f.Name + "=" + f.Value.String()
		if list, ok := f.Value.(pflag.SliceValue); ok {
			word = "--" + f.Name + "=" + strings.Join(list.GetSlice(), ",")
		}
		if !slices.Contains([]string{"out", "json", "details", "label"}, f.Name) {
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
	progress, finish := newLabProgress(cmd.ErrOrStderr())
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
	return errors.Join(stopped, reportOf(cmd, summary).publish(cmd, folder, summary.Complete))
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

func detailsFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("details", false, "print every table, with the statistics behind it")
}

// labReport is a report in each of its forms.
type labReport struct {
	forFiles, forTerminal render.Document
	data                  any
	cells                 []*lab.Result
}

func reportOf(cmd *cobra.Command, s *lab.Summary) labReport {
	report := labReport{view.Lab(s), view.LabBrief(s), s, s.Cells}
	if wantsDetails, _ := cmd.Flags().GetBool("details"); wantsDetails {
		report.forTerminal = view.LabDetails(s)
	}
	return report
}

// publish writes the files before it prints, so that a closed pipe loses nothing.
func (r labReport) publish(cmd *cobra.Command, folder *store.Folder, complete bool) error {
	files, err := store.LabFiles(r.forFiles, r.data, r.cells)
	if err != nil {
		return err
	}
	dir, err := folder.Publish(files, complete)
	if err := errors.Join(err, show(cmd, r.forTerminal, r.data)); err != nil {
		return err
	}
	if dir != folder.Dir {
		cmd.PrintErrf("\nThe earlier result in %s is kept, because this run is incomplete.", folder.Dir)
	}
	cmd.PrintErrf("\nReport: %s\n", filepath.Join(dir, "index.html"))
	return nil
}
