package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

// TestDocumentedCommands runs the sh blocks of each page in one shell, and checks their
// exit statuses and the output that the page shows. docs/architecture.md has the rules
// for writers, and testdata/small.sh makes the long commands short.
func TestDocumentedCommands(t *testing.T) {
	t.Parallel()
	sharedByPages := t.TempDir()
	for _, p := range documentation(t) {
		if p.examples == nil {
			continue
		}
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			t.Parallel()
			if err := checkExamples(p, runPage(t, p, sharedByPages)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestDocsThatAreWrongFail(t *testing.T) {
	const examples = "~~~sh\nflakelab --version\n~~~\n~~~text\nflakelab, of another age\n~~~\n" +
		"~~~sh\nflakelab no-such-command\n~~~\n" +
		"~~~sh\necho one\nfalse | cat\necho two\n~~~\n~~~text\none\ntwo\n~~~\n"
	p, err := parsePage("wrong.md", examples)
	testkit.Must(t, err)
	problems := fmt.Sprint(checkExamples(p, runPage(t, p, t.TempDir())))
	testkit.Contains(t, problems,
		"wrong.md:4: these lines were not printed",
		"wrong.md:7: flakelab no-such-command: exit status 2, want one of [0]",
		"wrong.md:10: false | cat: exit status 1, want one of [0]")
	testkit.Equal(t, strings.Count(problems, "wrong.md:"), 3)
}

// outcome is what one command did.
type outcome struct {
	status         int
	stdout, stderr string
}

// checkExamples takes an outcome for each command of the page. Only standard output is
// compared, since the progress on standard error depends on the speed of the machine.
func checkExamples(p page, outcomes []outcome) error {
	var problems []error
	for _, e := range p.examples {
		printed := ""
		for _, command := range e.commands {
			got := outcomes[0]
			outcomes = outcomes[1:]
			printed += got.stdout
			if want := allowedStatuses(p, command); !slices.Contains(want, got.status) {
				problems = append(problems, fmt.Errorf("%s:%d: %s: exit status %d, want one of %v (see statusRules)\n%s%s",
					p.path, e.line, command, got.status, want, got.stderr, got.stdout))
			}
		}
		if e.shown == nil {
			continue
		}
		if err := compareOutput(e.shown.lines, printed); err != nil {
			problems = append(problems, fmt.Errorf("%s:%d: %w\nThe commands printed:\n%s", p.path, e.shown.line, err, printed))
		}
	}
	return errors.Join(problems...)
}

// runPage returns the outcome of each command of a page.
func runPage(t *testing.T, p page, sharedByPages string) (outcomes []outcome) {
	commands, records := p.commands(), t.TempDir()
	shell := exec.CommandContext(t.Context(), "bash", "-c", testkit.Read(t, "testdata/small.sh")+scriptOf(p))
	shell.Dir = checkoutFor(t, commands)
	shell.Env = append(os.Environ(), "RECORDS="+records, "SHARED_BY_PAGES="+sharedByPages)
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("the shell ended early: %v\n%s", err, output)
	}

	for i := range commands {
		read := func(kind string) string { return testkit.Read(t, records, fmt.Sprintf("%d.%s", i, kind)) }
		status, err := strconv.Atoi(read("status"))
		testkit.Must(t, err)
		outcomes = append(outcomes, outcome{status, read("stdout"), read("stderr")})
	}
	return outcomes
}

// scriptOf returns a page's commands, each of which leaves its outcome in numbered files.
func scriptOf(p page) string {
	var script strings.Builder
	if strings.HasPrefix(p.path, "workshop/lessons/") {
		script.WriteString("flakelab workshop init class && cd class || exit\n")
	}
	number := 0
	for _, e := range p.examples {
		fmt.Fprintf(&script, "OUTPUT_IS_SHOWN=%t\n", e.shown != nil)
		for _, command := range e.commands {
			record := fmt.Sprintf(`"$RECORDS"/%d`, number)
			fmt.Fprintf(&script, "{ %s\n} >%s.stdout 2>%s.stderr\necho -n $? >%s.status\n", command, record, record, record)
			number++
		}
	}
	return script.String()
}

// checkoutFor copies what some commands need of the project: all of it for make, and else the
// files and folders that they name. Every hunt copies its checkout again, so size costs time.
func checkoutFor(t *testing.T, commands []string) string {
	named := strings.FieldsFunc(strings.Join(commands, " "), func(r rune) bool { return r == ' ' || r == '/' })
	entries, err := os.ReadDir(projectRoot)
	testkit.Must(t, err)
	dir := t.TempDir()
	for _, entry := range entries {
		name := entry.Name()
		isNeeded := slices.Contains(named, name) || slices.Contains(named, "make")
		if !isNeeded || slices.Contains([]string{".git", "bin", "dist"}, name) {
			continue
		}
		if entry.IsDir() {
			testkit.Must(t, os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(projectRoot, name))))
		} else {
			testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(testkit.Read(t, projectRoot, name)), 0o644))
		}
	}
	return dir
}
