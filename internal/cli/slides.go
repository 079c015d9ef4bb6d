package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/store"
	"github.com/flakelab/flakelab/internal/report/view"
	"github.com/flakelab/flakelab/results"
)

func slidesCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "slides [RESULTS]",
		Short: "Write the lessons as a deck of slides, in one HTML file",
		Long: `Slides writes one HTML file that needs no network. It has the lessons, the real
code, the answers and notes for the speaker.

The plots and figures are those of RESULTS, a folder written by flakelab run.
Whatever that run lacks is taken from the full run that comes with flakelab, and
each slide says which run it shows.

In the browser, the arrow keys and space move on and reveal answers, and N shows
the notes. Printing gives a page a slide, with the notes if they are showing.`,
		Example: `  flakelab workshop slides
  flakelab workshop slides --out class.html ../desk`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if out == "" {
				return errors.New("--out needs the name of a file")
			}
			if err := new(outputs).check(store.Slides, out); err != nil {
				return err
			}
			runs, err := runsForSlides(args)
			if err != nil {
				return err
			}
			deck, borrowed, err := view.Slides(runs)
			if err != nil {
				return err
			}
			page, err := deck.HTML()
			if err != nil {
				return err
			}
			if err := store.Slides.Write(out, page); err != nil {
				return err
			}
			if len(borrowed) > 0 {
				warnTo(cmd)(fmt.Sprintf("%s lacks figures of %s, so those are from the run that comes with flakelab.",
					args[0], strings.Join(borrowed, ", ")))
			}
			cmd.PrintErrf("Wrote %d slides to %s. Open it in a browser.\n", len(deck.Slides), out)
			return nil
		},
	}
	cmd.Flags().StringVar(&out, "out", "flakelab-slides.html", "`file` for the deck")
	return cmd
}

func runsForSlides(args []string) (runs view.SlideRuns, err error) {
	record, err := lab.ReadRecord(strings.NewReader(results.Record))
	if err != nil {
		return runs, fmt.Errorf("the run that comes with flakelab: %w", err)
	}
	runs.Bundled = lab.Summarise(record)
	if len(args) == 0 {
		return runs, nil
	}
	dir, path := args[0], filepath.Join(args[0], lab.RecordName)
	const advice = "give a folder written by flakelab run, or none for the run that comes with flakelab"
	if _, err := os.Stat(path); err != nil {
		return runs, fmt.Errorf("%s is not a folder with a %s in it; %s", dir, lab.RecordName, advice)
	}
	if runs.Given, err = summarise(path); err != nil {
		return runs, err
	}
	switch measured := runs.Given.Experiments; {
	case len(measured) == 0:
		return runs, fmt.Errorf("the run in %s ended before it had measured anything; %s", dir, advice)
	case measured[0].Name == lab.CommandExperiment:
		return runs, fmt.Errorf("%s holds the measurement of a command, and the lessons are about experiments; %s", dir, advice)
	}
	return runs, nil
}
