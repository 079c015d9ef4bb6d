package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/flakelab/flakelab/internal/gate"
	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/report/render"
)

// Format says what is shown of tests that pass. A failure is shown at once in each.
type Format string

// The formats, which have gotestsum's names.
const (
	ByPackage    Format = "pkgname"
	ByTest       Format = "testname"
	Dots         Format = "dots"
	GitHubGroups Format = "github-actions"
)

// Formats lists them, the default first.
var Formats = []Format{ByPackage, ByTest, Dots, GitHubGroups}

const (
	// liveLines is what is shown of a failure as it happens. The report has more.
	liveLines  = 30
	dotsInLine = 80
	// groupSize bounds what GitHub's group for one package holds.
	groupSize = 1 << 20
)

// Live shows a job's results as they come. It is a gate.Progress.
type Live struct {
	out    io.Writer
	format Format
	// dots counts those on the current line.
	dots   int
	groups map[string]*proc.Excerpt
}

// NewLive returns a Live that has shown nothing.
func NewLive(out io.Writer, format Format) *Live {
	return &Live{out: out, format: format, groups: map[string]*proc.Excerpt{}}
}

// TestEnded shows a test as the format asks.
func (l *Live) TestEnded(e gate.Ended) {
	switch {
	case e.Result == gotest.Fail:
		l.Printed(resultLine(e) + render.Quoted(shorten(e.Output, liveLines)))
		if l.format == GitHubGroups && !e.IsRetry {
			l.addToGroup(e.Package, e.Test+" failed; see above.\n") // history would count a second result line
		}
	case e.HadFailed:
		l.Printed(resultLine(e))
	case e.IsRetry: // it runs only as company
	case l.format == ByTest:
		l.Printed(resultLine(e))
	case l.format == Dots:
		l.dot(e.Result)
	case l.format == GitHubGroups:
		l.addToGroup(e.Package, resultLine(e)+render.Quoted(e.Output))
	}
}

func (l *Live) addToGroup(pkg, text string) {
	if l.groups[pkg] == nil {
		l.groups[pkg] = proc.NewExcerpt(groupSize)
	}
	_, _ = io.WriteString(l.groups[pkg], text)
}

// resultLine is go test's, with the package. history reads it back.
func resultLine(e gate.Ended) string {
	return fmt.Sprintf("--- %s: %s (%.2fs) in %s\n", strings.ToUpper(e.Result), e.Test, e.Seconds, e.Package)
}

func (l *Live) dot(result string) {
	mark := "."
	if result == gotest.Skip {
		mark = "s"
	}
	fmt.Fprint(l.out, mark)
	if l.dots++; l.dots == dotsInLine {
		l.EndLine()
	}
}

// PackageEnded shows go test's line for the package, under what explains it. history
// gives quoted text to the last result above it, unless a package's line is between them.
// So a crash goes before the group, and what is no test's after the package's line.
func (l *Live) PackageEnded(e gate.Ended) {
	if l.format == Dots && e.Result != gotest.Fail && !e.IsRetry && e.Output == "" && e.Outside == "" {
		return
	}
	if e.Output != "" {
		l.Printed(render.Quoted(shorten(e.Output, liveLines)))
	}
	if group := l.groups[e.Package]; group != nil {
		delete(l.groups, e.Package)
		title := commandData.Replace(render.Inert("Tests of " + e.Package))
		fmt.Fprintf(l.out, "::group::%s\n%s::endgroup::\n", title, render.Inert(group.String()))
	}
	if e.Line != "" && e.IsRetry {
		l.Printed(e.Line + "\t(run again)\n")
	} else if e.Line != "" {
		l.Printed(e.Line + "\n")
	}
	if strings.TrimSpace(e.Outside) != "" {
		l.Printed(outsideTitle(e.Package) + ":\n" + render.Quoted(shorten(e.Outside, liveLines)))
	}
}

// Printed shows whole lines.
func (l *Live) Printed(lines string) {
	l.EndLine()
	fmt.Fprint(l.out, render.Inert(lines))
}

// EndLine ends a line of dots, if one has begun.
func (l *Live) EndLine() {
	if l.dots > 0 {
		fmt.Fprintln(l.out)
		l.dots = 0
	}
}
