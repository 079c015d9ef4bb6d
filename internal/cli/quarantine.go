package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flakelab/flakelab/internal/gate/quarantine"
	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/report/view"
)

func quarantineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "quarantine",
		Short: "Add, remove and list the comments that quarantine tests",
		Long: `Quarantine edits the comment that takes a test, or one subtest, out of the job
of flakelab test. It changes nothing else in the file. Without a package, it
looks in ./...`,
		Example: "  flakelab quarantine --help",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(quarantineAddCommand(), quarantineRemoveCommand(), quarantineListCommand())
	return cmd
}

func quarantineAddCommand() *cobra.Command {
	var reason, until string
	cmd := &cobra.Command{
		Use:     "add [package] TEST --reason TEXT [flags] [-- go test flags]",
		Short:   "Quarantine a test or a subtest, or change its reason and last day",
		Example: `  flakelab quarantine add ./inbox TestDeliver --reason "a race" --until 30d`,
		RunE: func(cmd *cobra.Command, args []string) error {
			scope, test, err := scopeAndTest(cmd, args)
			if err != nil {
				return err
			}
			if strings.TrimSpace(reason) == "" {
				return errors.New("give a --reason, for whoever finds the quarantine later")
			}
			lastDay, err := parseLastDay(until, scope.Now)
			if err != nil {
				return err
			}
			result, err := quarantine.Add(cmd.Context(), scope, test, reason, lastDay)
			if err != nil {
				return err
			}
			return show(cmd, view.QuarantineChange(result, "It is in quarantine. Commit the file."), result)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "the `text` that says why")
	cmd.Flags().StringVar(&until, "until", "", "the last `day`, as 2027-03-01 or 30d")
	jsonFlag(cmd)
	return cmd
}

func quarantineRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove [package] TEST [flags] [-- go test flags]",
		Short:   "End the quarantine of a test or a subtest",
		Example: "  flakelab quarantine remove ./inbox TestDeliver",
		RunE: func(cmd *cobra.Command, args []string) error {
			scope, test, err := scopeAndTest(cmd, args)
			if err != nil {
				return err
			}
			result, err := quarantine.Remove(cmd.Context(), scope, test)
			if err != nil {
				return err
			}
			sentence := "This quarantine has been removed. Commit the file."
			if len(result.Quarantines) == 0 {
				sentence = test + " has no quarantine of its own, so nothing was changed."
			}
			return show(cmd, view.QuarantineChange(result, sentence), result)
		},
	}
	jsonFlag(cmd)
	return cmd
}

func quarantineListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [packages] [flags] [-- go test flags]",
		Short:   "List the quarantines, and say which have expired",
		Example: "  flakelab quarantine list",
		RunE: func(cmd *cobra.Command, args []string) error {
			packages, goFlags := atDash(cmd, args)
			scope, err := newScope(packages, goFlags)
			if err != nil {
				return err
			}
			result, err := quarantine.List(cmd.Context(), scope)
			if err != nil && len(result.Quarantines) == 0 {
				return err
			}
			return errors.Join(err, show(cmd, view.Quarantines(result), result))
		},
	}
	jsonFlag(cmd)
	return cmd
}

// scopeAndTest reads "[package] TEST [-- go test flags]".
func scopeAndTest(cmd *cobra.Command, args []string) (scope quarantine.Scope, test string, err error) {
	words, goFlags := atDash(cmd, args)
	if len(words) == 0 || len(words) > 2 {
		return scope, "", fmt.Errorf("give one test, perhaps after its package; see %s --help", cmd.CommandPath())
	}
	last := len(words) - 1
	scope, err = newScope(words[:last], goFlags)
	return scope, words[last], err
}

func newScope(packages, goFlags []string) (quarantine.Scope, error) {
	if len(packages) == 0 {
		packages = []string{"./..."}
	}
	flags, err := gotest.ParseFlags(goFlags)
	return quarantine.Scope{Packages: packages, Flags: flags, Now: time.Now()}, err
}

// parseLastDay reads a date, or a number of days from today in UTC.
func parseLastDay(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	const mostDays = 3650
	today := now.UTC().Truncate(24 * time.Hour)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.Atoi(number); err == nil && days >= 0 && days <= mostDays {
			return today.AddDate(0, 0, days), nil
		}
	}
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return day, fmt.Errorf("--until must be a date such as 2027-03-01, or up to %d days such as 30d, not %q", mostDays, text)
	}
	if day.Before(today) {
		return day, fmt.Errorf("--until %s is over, so the test would not be in quarantine", text)
	}
	return day, nil
}
