package gate

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
)

// MaxAttempts bounds --attempts and //flakelab:retry.
const MaxAttempts = 100

// directives is what the comments above one test say.
type directives struct {
	attempts int
	reason   string    // set if it is quarantined
	until    time.Time // the last day of the quarantine, if it has one
}

func (d directives) expired(now time.Time) bool {
	return !d.until.IsZero() && !now.Before(d.until.AddDate(0, 0, 1))
}

// directiveLike matches a directive and the ways in which one is misspelt, which must
// not pass for a comment: the test would run, or not, against its author's wish.
var directiveLike = regexp.MustCompile(`(?i)^/[/*]\s*(fl[a-z_-]{3,8}b:\S|fl[a-z_-]{3,8}b\s*[: ]\s*(retry\s+\d|quarantine\b))`)

// readDirectives returns a package's directives by test, or every mistake in them.
func readDirectives(p gotest.Package, source gotest.TestSource) (map[string]directives, error) {
	above := map[*ast.CommentGroup]string{}
	for _, f := range source.Funcs {
		above[f.Doc] = f.Name
	}
	files := slices.Clip(source.Files)
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		path := filepath.Join(p.Dir, name)
		if text, _ := os.ReadFile(path); strings.Contains(string(text), "flakelab:") {
			if file, err := gotest.ParseFile(source.FileSet, path, text); err == nil {
				files = append(files, file)
			}
		}
	}
	found := map[string]directives{}
	var mistakes []error
	for _, file := range files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if !directiveLike.MatchString(comment.Text) {
					continue
				}
				test, d := above[group], found[above[group]]
				err := d.parse(comment.Text)
				if test != "" {
					found[test] = d
				} else if err == nil {
					err = errors.New("a directive must stand directly above a test function")
				}
				if err != nil {
					mistakes = append(mistakes, fmt.Errorf("%s: %w", fileAndLine(source.FileSet.Position(comment.Pos())), err))
				}
			}
		}
	}
	return found, errors.Join(mistakes...)
}

func fileAndLine(at token.Position) string {
	return fmt.Sprintf("%s:%d", gotest.Shown(at.Filename), at.Line)
}

func (d *directives) parse(comment string) (err error) {
	words := strings.Fields(comment)
	switch name, rest := words[0], words[1:]; {
	case name == "//flakelab:retry" && d.attempts == 0:
		if d.attempts, _ = strconv.Atoi(append(rest, "")[0]); d.attempts < 1 || d.attempts > MaxAttempts {
			return fmt.Errorf("//flakelab:retry needs a number of attempts from 1 to %d", MaxAttempts)
		}
	case name == "//flakelab:quarantine" && d.reason == "":
		if date, dated := strings.CutPrefix(append(rest, "")[0], "until="); dated {
			if d.until, err = time.Parse(time.DateOnly, date); err != nil {
				return fmt.Errorf("until=%s is not a date such as 2027-03-01", date)
			}
			rest = rest[1:]
		}
		if d.reason = strings.Join(rest, " "); d.reason == "" {
			return errors.New("//flakelab:quarantine needs a reason")
		} else if strayDate.MatchString(d.reason) {
			return errors.New("the end of a quarantine is written until=2027-03-01, before the reason")
		}
	case name == "//flakelab:retry" || name == "//flakelab:quarantine":
		return fmt.Errorf("%s is given twice", name)
	default:
		return fmt.Errorf("%q is no directive; write //flakelab:retry N or //flakelab:quarantine [until=DATE] reason", comment)
	}
	return nil
}

// A date that was taken for part of the reason would never expire.
var strayDate = regexp.MustCompile(`(?i)^(until\W*|\w+[=:])\d{4}-\d+-\d+|until=`)
