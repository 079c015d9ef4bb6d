package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// tellGitHub prints annotations and adds to the step's summary, under GitHub Actions.
// Elsewhere the summary is not rendered.
func tellGitHub(cmd *cobra.Command, annotations string, summary func() []byte) error {
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		// GitHub's runner reads both streams, so JSON can keep standard output.
		workflow := cmd.OutOrStdout()
		if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
			workflow = cmd.ErrOrStderr()
		}
		fmt.Fprint(workflow, annotations)
	}
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(summary())
	return errors.Join(err, file.Close())
}
