package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flakelab/flakelab/internal/hunt"
	"github.com/flakelab/flakelab/internal/hunt/recipe"
	"github.com/flakelab/flakelab/internal/hunt/search"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/hunt/verify"
	"github.com/flakelab/flakelab/internal/report/store"
	"github.com/flakelab/flakelab/internal/report/view"
)

// huntFlags are the flags that hunt and verify share.
type huntFlags struct {
	options hunt.Options
	run     string
}

func (h *huntFlags) register(cmd *cobra.Command, budget time.Duration) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&h.run, "run", "", "only the tests that match this `regexp`")
	f.DurationVar(&h.options.Search.Budget, "budget", budget, "time to search, from 1s to 24h")
	f.DurationVar(&h.options.Search.MaxStall, "max-stall", hunt.DefaultMaxStall, "longest stall to inject, up to 10s")
	f.DurationVar(&h.options.Search.RemoteFrom, "margin", hunt.DefaultMargin, "least stall that counts as remote")
	f.Uint64Var(&h.options.Search.Seed, "seed", 0, "seed of every random choice (default: a new one)")
	f.StringVar(&h.options.Out, "out", ".flakelab", "`folder` for recipes")
	jsonFlag(cmd)
}

func (h *huntFlags) parse(cmd *cobra.Command, args []string) (o hunt.Options, err error) {
	o = h.options
	o.Warn = warnTo(cmd)
	o.Tests.Packages, o.Tests.Flags, err = packagesAndFlags(cmd, args)
	if h.run != "" {
		o.Tests.Flags = o.Tests.Flags.With("run", h.run)
	}
	if !cmd.Flags().Changed("seed") {
		o.Search.Seed = rand.Uint64N(1_000_000)
	}
	return o, errors.Join(err, checkWritable(o.Out),
		inRange(cmd, "budget", o.Search.Budget, time.Second, 24*time.Hour),
		inRange(cmd, "max-stall", o.Search.MaxStall, 100*time.Microsecond, trial.LongestStall),
		inRange(cmd, "margin", o.Search.RemoteFrom, 100*time.Microsecond, time.Hour))
}

func huntCommand() *cobra.Command {
	var flags huntFlags
	var match, shard, page string
	cmd := &cobra.Command{
		Use:   "hunt [packages] [flags] [-- go test flags]",
		Short: "Make a flaky Go test fail on demand, and name the cause",
		Long: `Hunt runs tests under injected delays, other orders, load, the race detector and
more. It shrinks each failure to its smallest condition, and saves that as a
recipe for replay and verify. The tests run in private copies of the checkout.

Exit status: 0 if it searched every test and found nothing, or only remote
failures; 1 if it found a failure; 3 if it found none and did not finish.`,
		Example: `  flakelab hunt ./inbox --run TestDeliver
  flakelab hunt ./inbox --run Deliver --match 'got 0' --budget 2m -- -short`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o, err := flags.parse(cmd, args)
			if err != nil {
				return err
			}
			if o.Search.Shard, o.Search.Shards, err = parseShard(shard); err != nil {
				return err
			}
			if match != "" {
				if o.Search.Match, err = regexp.Compile(match); err != nil {
					return fmt.Errorf("--match: %w", err)
				}
			}
			if err := new(outputs).check(store.Page, page); err != nil {
				return err
			}
			var finish func()
			o.Search.Progress, finish = newProgress(cmd.ErrOrStderr(), "seconds")
			result, err := hunt.Hunt(cmd.Context(), o)
			finish()
			if result == nil && cmd.Context().Err() != nil {
				// The page of an earlier hunt must not pass for this one's.
				return errors.Join(err, writePage(cmd, page, &search.Result{Interrupted: true}, nil))
			}
			if result == nil || err != nil && result.Count(search.NotRun) == len(result.Tests) && cmd.Context().Err() == nil {
				return err
			}
			_, goFlags := atDash(cmd, args)
			err = errors.Join(err, writePage(cmd, page, result, goFlags))
			err = conclude(errors.Join(err, show(cmd, view.Hunt(result, goFlags), result)), result.HasUrgentFinding())
			if err == nil && result.Count(search.Partial, search.NotRun) > 0 {
				return errUnfinished
			}
			return err
		},
	}
	flags.register(cmd, time.Minute)
	cmd.Flags().StringVar(&match, "match", "", "only failures whose text matches this `regexp`")
	cmd.Flags().StringVar(&shard, "shard", "1/1", "search part `I/N`; I from 0 or 1")
	cmd.Flags().StringVar(&page, "html", "", "also write a page, with timelines, to this `file`")
	return cmd
}

// writePage saves the page of a hunt, if a path is named.
func writePage(cmd *cobra.Command, path string, result *search.Result, goFlags []string) error {
	if path == "" {
		return nil
	}
	err := store.WritePage(path, view.HuntPage(result, goFlags))
	if err != nil && cmd.Context().Err() != nil {
		// An interrupted command reports no other error.
		warnTo(cmd)("flakelab: " + err.Error())
	}
	return err
}

func parseShard(text string) (shard, shards int, err error) {
	const most = 1000
	i, n, _ := strings.Cut(text, "/")
	shard, badShard := strconv.Atoi(i)
	shards, badShards := strconv.Atoi(n)
	if badShard != nil || badShards != nil || shards < 1 || shards > most || shard < 0 || shard > shards {
		return 0, 0, fmt.Errorf("--shard must be I/N with N from 1 to %d and I from 0 to N, not %q", most, text)
	}
	return shard, shards, nil
}

func verifyCommand() *cobra.Command {
	var flags huntFlags
	var below, against string
	cmd := &cobra.Command{
		Use:   "verify (RECIPE | packages) [flags] [-- go test flags]",
		Short: "Prove that a flake is fixed, or burn in a new test",
		Long: `Verify asks whether a recipe's failure is gone. It fixes the number of runs
beforehand, runs the recipe that often, and then hunts the test again, since a
fix can move a bug or only widen a sleep. Given packages instead, it does the
same for undisturbed runs of the selected tests.

Exit status: 0 if proven; 1 if failing or inconclusive.`,
		Example: `  flakelab verify .flakelab/TestDeliver-*.json --against HEAD
  flakelab verify ./inbox --run TestEmpty --below 5% --budget 2s`,
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := flags.parse(cmd, args)
			if err != nil {
				return err
			}
			o := hunt.VerifyOptions{Options: options, Against: against}
			o.Search.Overtime = max(5*o.Search.Budget, 5*time.Minute)
			if o.Below, err = parseRate(below); err != nil {
				return err
			}
			if info, err := os.Stat(o.Tests.Packages[0]); err == nil && !info.IsDir() || strings.HasSuffix(o.Tests.Packages[0], ".json") {
				if len(o.Tests.Packages) > 1 || flags.run != "" {
					return errors.New("verify takes one recipe, which names its test")
				}
				saved, err := recipe.Read(o.Tests.Packages[0])
				if err != nil {
					return err
				}
				o.Recipe = &saved
			}
			var finish func()
			o.Search.Progress, finish = newProgress(cmd.ErrOrStderr(), "steps")
			result, err := hunt.Verify(cmd.Context(), o)
			if finish(); result == nil {
				return err
			}
			_, goFlags := atDash(cmd, args)
			return conclude(errors.Join(err, show(cmd, view.Verify(result, against, goFlags), result)), result.Verdict != verify.Proven)
		},
	}
	cmd.Flags().StringVar(&below, "below", "1%", "`rate` to rule out, from 0.001% to 50%")
	cmd.Flags().StringVar(&against, "against", "", "also run the code at this git `revision`")
	flags.register(cmd, 10*time.Second)
	return cmd
}

// parseRate reads "1%" or "0.01".
func parseRate(text string) (float64, error) {
	number, isPercent := strings.CutSuffix(text, "%")
	rate, err := strconv.ParseFloat(number, 64)
	if isPercent {
		rate /= 100
	}
	if err == nil && rate >= 0.00001 && rate <= 0.5 {
		return rate, nil
	}
	return 0, fmt.Errorf("--below must be from 0.001%% to 50%%, not %q", text)
}
