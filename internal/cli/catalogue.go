package cli

import (
	"github.com/spf13/cobra"

	"github.com/flakelab/flakelab/experiments"
	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/view"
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

func showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show EXPERIMENT",
		Short: "Print an experiment's question and its three variants",
		Long: `Show prints the question that an experiment asks, then the flaky test, the
tempting fix and the real fix, and last the code that they share.`,
		Example:   "  flakelab show singleton",
		Args:      cobra.MatchAll(needs("an experiment, as flakelab list names it"), cobra.MaximumNArgs(1)),
		ValidArgs: experiments.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			experiment, err := experiments.Named(args[0])
			if err != nil {
				return err
			}
			subject, err := lab.Describe(experiment)
			if err != nil {
				return err
			}
			return show(cmd, view.Show(subject), struct {
				Format int `json:"format"`
				lab.Subject
			}{1, subject})
		},
	}
	jsonFlag(cmd)
	return cmd
}
