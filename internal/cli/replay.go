package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/hunt"
	"github.com/flakelab/flakelab/internal/hunt/recipe"
	"github.com/flakelab/flakelab/internal/hunt/runner"
	"github.com/flakelab/flakelab/internal/hunt/search"
	"github.com/flakelab/flakelab/internal/report/view"
)

func replayCommand() *cobra.Command {
	var runs int
	cmd := &cobra.Command{
		Use:   "replay RECIPE [flags] [-- go test flags]",
		Short: "Run a test under the condition that a hunt saved",
		Long: `Replay runs a recipe, one run at a time. Run it anywhere inside the module.

Exit status: 0 if every run passed; 1 if one failed, or if the recipe no longer
applies because its test is skipped or its delay point is not reached.`,
		Example: "  flakelab replay .flakelab/TestDeliver-*.json --runs 3",
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, goFlags := atDash(cmd, args)
			if len(paths) != 1 {
				return errors.New("replay takes one recipe")
			}
			saved, unreadable := recipe.Read(paths[0])
			flags, err := gotest.ParseFlags(goFlags)
			if err := errors.Join(unreadable, err, inRange(cmd, "runs", runs, 1, 1_000_000)); err != nil {
				return err
			}
			progress, finish := newProgress(cmd.ErrOrStderr(), "runs")
			result, err := hunt.Replay(cmd.Context(), saved, runs, hunt.Options{Tests: runner.Options{Flags: flags}, Search: search.Options{Progress: progress}})
			if finish(); result == nil {
				return err
			}
			return conclude(errors.Join(err, show(cmd, view.Replay(result), result)), result.Failures+result.OtherFailures > 0 || result.Doubts != nil)
		},
	}
	cmd.Flags().IntVar(&runs, "runs", 10, "number of runs, 1 to 1000000")
	jsonFlag(cmd)
	return cmd
}
