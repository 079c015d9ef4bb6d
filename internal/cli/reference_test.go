package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/flakelab/flakelab/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

const referenceHead = `# Commands

Made from the commands' own help by ~make docs~. Results go to standard output;
progress and warnings go to standard error. Nothing is coloured, so ~NO_COLOR~ has
nothing to turn off. ~flakelab completion --help~ sets up shell completion.

%s

The examples run in this order, from the checkout:

~~~sh
cd examples
flakelab --version
~~~
`

func describe(t *testing.T, cmd *cobra.Command) string {
	if cmd.Example == "" {
		t.Errorf("%s has no example", cmd.CommandPath())
	}
	about, usage := cmd.Long, cmd.UseLine()+"\n"
	if about == "" {
		about = cmd.Short + "."
	}
	if flags := cmd.Flags().FlagUsages(); flags != "" {
		usage += "\n" + flags
	}
	for line := range strings.Lines(about + "\n" + usage + cmd.Example) {
		if len(strings.TrimSuffix(line, "\n")) > 80 {
			t.Errorf("the help of %s is wider than 80 columns:\n%s", cmd.CommandPath(), line)
		}
	}
	text := fmt.Sprintf("\n## %s\n\n%s\n\n```plain\n%s```\n\n```sh%s\n```\n",
		cmd.CommandPath(), strings.ReplaceAll(about, "\n  ", "\n    "), usage, strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	for _, sub := range cmd.Commands() {
		text += describe(t, sub)
	}
	return text
}

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/commands.md"
	root := newRoot()
	_, statuses, _ := strings.Cut(root.Long, "\n\n")
	text := fmt.Sprintf(strings.ReplaceAll(referenceHead, "~", "`"), statuses)
	for _, cmd := range root.Commands() {
		text += describe(t, cmd)
	}
	if *update {
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	if testkit.Read(t, path) != text {
		t.Error("docs/commands.md is out of date; run make docs")
	}
}
