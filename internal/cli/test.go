package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flakelab/flakelab/internal/gate"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/report/view"
	"github.com/flakelab/flakelab/internal/wholefile"
)

func testCommand() *cobra.Command {
	var o gate.Options
	var junit, jsonFile, run string
	modes := []string{string(gate.Exclude), string(gate.Only), string(gate.Include)}
	cmd := &cobra.Command{
		Use:   "test [packages] [flags] [-- go test flags]",
		Short: "Run go test for CI: retry without hiding, quarantine without forgetting",
		Long: `Test replaces go test in CI. A failed test is tried again and every attempt is
shown. One that then passes is flaky, which fails the job unless it is allowed.
These comments, directly above a test function, set the policy for it:

  //flakelab:retry 3
  //flakelab:quarantine until=2027-03-01 the reason

Exit status: 0 if the job is green; 1 if it is red; 2 if a build failed.`,
		Example: `  flakelab test ./inbox --run TestEmpty --junit report.xml -- -cover
  flakelab test ./suite --quarantine only`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if o.Packages, o.Flags, err = packagesAndFlags(cmd, args); err != nil {
				return err
			} else if !slices.Contains(modes, string(o.Quarantine)) {
				return fmt.Errorf("--quarantine must be exclude, only or include, not %q", o.Quarantine)
			}
			if run != "" {
				o.Flags = o.Flags.With("run", run)
			}
			const many = 1_000_000_000
			if err := errors.Join(inRange(cmd, "attempts", o.Attempts, 1, gate.MaxAttempts), inRange(cmd, "min-tests", o.MinTests, 1, many),
				inRange(cmd, "max-failures", o.MaxFailures, 0, many), checkWritableFile(junit)); err != nil {
				return err
			}
			if jsonFile != "" {
				_ = os.MkdirAll(filepath.Dir(jsonFile), 0o755) // Create says what is wrong
				events, err := os.Create(jsonFile)
				if err != nil {
					return err
				}
				defer events.Close()
				o.Events = events
			}
			return runGate(cmd, o, junit)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&run, "run", "", "only the tests that match this `regexp`")
	f.IntVar(&o.Attempts, "attempts", 3, "attempts at a failing test, 1 to 100")
	f.BoolVar(&o.AllowFlaky, "allow-flaky", false, "let a test that passes on retry through")
	f.StringVar((*string)(&o.Quarantine), "quarantine", string(gate.Exclude), "`mode` for quarantined tests: exclude, only or\ninclude")
	f.IntVar(&o.MinTests, "min-tests", 1, "fail if fewer tests ran")
	f.IntVar(&o.MaxFailures, "max-failures", 10, "retry nothing if more tests fail")
	f.StringVar(&o.Like, "like", "", "test with the build settings of this `binary`")
	f.StringVar(&junit, "junit", "", "write JUnit XML to this `file`")
	f.StringVar(&jsonFile, "jsonfile", "", "write the go test -json events to this `file`")
	jsonFlag(cmd)
	_ = cmd.RegisterFlagCompletionFunc("quarantine", cobra.FixedCompletions(modes, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func runGate(cmd *cobra.Command, o gate.Options, junit string) error {
	const outputLines = 1000
	// GitHub's runner reads both streams, so JSON can keep standard output.
	workflow, token := io.Discard, rand.Text()
	if asJSON, _ := cmd.Flags().GetBool("json"); os.Getenv("GITHUB_ACTIONS") == "true" {
		workflow = map[bool]io.Writer{false: cmd.OutOrStdout(), true: cmd.ErrOrStderr()}[asJSON]
	}
	// Whatever the tests print is text, not a command to the runner.
	fmt.Fprintf(workflow, "::stop-commands::%s\n", token)
	o.Progress = func(text string) { cmd.PrintErr(render.Printable(text)) }
	result, err := gate.Run(cmd.Context(), o)
	if result != nil && junit != "" {
		text, unencodable := view.JUnit(result)
		err = errors.Join(err, unencodable, wholefile.Write(junit, text))
	}
	if result != nil {
		err = errors.Join(err, show(cmd, view.Gate(result, outputLines), result))
	}
	if fmt.Fprintf(workflow, "::%s::\n", token); result == nil {
		return err
	}
	fmt.Fprint(workflow, view.Annotations(result))
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
		summary, unwritable := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		if unwritable == nil {
			_, unwritable = summary.Write(view.StepSummary(result))
			unwritable = errors.Join(unwritable, summary.Close())
		}
		err = errors.Join(err, unwritable)
	}
	if err == nil && result.BuildFailed {
		err = errors.New("a build failed")
	}
	return conclude(err, !result.Green)
}
