package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

const projectRoot = "../.."

// A page is a Markdown file of the documentation.
type page struct {
	path     string   // from the root of the project
	prose    []string // the lines outside code blocks
	examples []example
}

// An example is an sh block, with the text block that follows it, if one does.
type example struct {
	line     int
	commands []string
	shown    *codeBlock
}

type codeBlock struct {
	line     int
	language string
	lines    []string
}

// uncheckedLanguages are for blocks that are neither run nor compared. The list is closed,
// so that a block in "console" or "bash" does not escape the test by accident.
var uncheckedLanguages = []string{"plain", "go", "yaml", "json", "diff"}

// fence also matches in a list or a quotation.
var fence = regexp.MustCompile("^([ >]*)(?:```+|~~~+)(.*)$")

// documentation returns the README, the changelog, the manual and the lessons.
func documentation(t *testing.T) (pages []page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "workshop/lessons/*.md"} {
		files, _ := filepath.Glob(filepath.Join(projectRoot, pattern))
		if len(files) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, file := range files {
			path, _ := filepath.Rel(projectRoot, file)
			p, err := parsePage(filepath.ToSlash(path), testkit.Read(t, file))
			if err != nil {
				t.Error(err)
				continue
			}
			pages = append(pages, p)
		}
	}
	return pages
}

func parsePage(path, markdown string) (page, error) {
	p := page{path: path}
	var blocks []codeBlock
	p.prose, blocks = splitMarkdown(markdown)
	for i, block := range blocks {
		followsCommands := i > 0 && blocks[i-1].language == "sh"
		switch {
		case block.language == "sh":
			p.examples = append(p.examples, example{line: block.line, commands: commandsIn(block)})
		case block.language == "text" && followsCommands:
			p.examples[len(p.examples)-1].shown = &block
		case block.language == "text":
			return p, fmt.Errorf("%s:%d: a text block is output, and must follow its sh block; if it is not output, mark it as plain", path, block.line)
		case !slices.Contains(uncheckedLanguages, block.language):
			return p, fmt.Errorf("%s:%d: mark this block as sh if it is commands, as text if it is their output, or else as one of %s",
				path, block.line, strings.Join(uncheckedLanguages, ", "))
		}
	}
	return p, nil
}

func splitMarkdown(markdown string) (prose []string, blocks []codeBlock) {
	inBlock, indent := false, ""
	for i, line := range strings.Split(markdown, "\n") {
		marker := fence.FindStringSubmatch(line)
		switch {
		case marker != nil && !inBlock:
			inBlock, indent = true, marker[1]
			blocks = append(blocks, codeBlock{line: i + 1, language: strings.TrimSpace(marker[2])})
		case marker != nil:
			inBlock = false
		case inBlock:
			block := &blocks[len(blocks)-1]
			block.lines = append(block.lines, strings.TrimPrefix(line, indent))
		default:
			prose = append(prose, line)
		}
	}
	return prose, blocks
}

// commandsIn takes each line as a command, and joins a line that ends in a backslash to the next.
func commandsIn(block codeBlock) (commands []string) {
	joined := strings.ReplaceAll(strings.Join(block.lines, "\n"), "\\\n", "")
	for line := range strings.Lines(joined) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			commands = append(commands, line)
		}
	}
	return commands
}

func (p page) commands() (commands []string) {
	for _, e := range p.examples {
		commands = append(commands, e.commands...)
	}
	return commands
}

func TestDocsPairOutputWithItsCommands(t *testing.T) {
	p, err := parsePage("a.md", `
~~~sh
# a comment
one \
--flag

two
~~~
They print:

> ~~~text
> output
> ~~~

~~~sh
three
~~~

~~~plain
a picture
~~~`)
	testkit.Must(t, err)
	testkit.Equal(t, p.commands(), []string{"one --flag", "two", "three"})
	testkit.Equal(t, p.examples[0].shown.lines, []string{"output"})
	testkit.Equal(t, p.examples[1].shown, nil)
}

func TestDocsLetNoBlockEscape(t *testing.T) {
	for markdown, want := range map[string]string{
		"```text\nout\n```":                           "a.md:1: a text block is output",
		"```sh\nrun\n```\n```go\n```\n```text\n```":   "a.md:6: a text block is output",
		"```sh\nrun\n```\n```text\n```\n```text\n```": "a.md:6: a text block is output",
		"```\nout\n```":                               "a.md:1: mark this block",
		"```console\n$ run\n```":                      "a.md:1: mark this block",
		"1. Do:\n   ```bash\n   ```":                  "a.md:2: mark this block",
	} {
		_, err := parsePage("a.md", markdown)
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}
