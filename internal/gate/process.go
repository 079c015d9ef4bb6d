package gate

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/proc"
)

// Progress is told of results as they come, one call at a time.
type Progress interface {
	TestEnded(Ended)
	// PackageEnded gets go test's own line, and any output that explains a failure outside the tests.
	PackageEnded(Ended)
	// Printed gets a whole line: of go's standard error or, under -v, of any output.
	Printed(line string)
}

// Ended describes a test or a package that has ended.
type Ended struct {
	Package, Test, Result string
	Seconds               float64
	Line, Output          string
	// Outside is what a package printed outside its tests, if a test has failed and Output does not have it.
	Outside string
	// IsRetry is set after the first round, and HadFailed for a test that had failed by then.
	IsRetry, HadFailed bool
}

// What is kept of the output of a test that has ended. Each failure keeps all that
// gotest does, until the job has failuresInFull of it.
const (
	failuresInFull = 2 << 20
	briefOutput    = 512
)

// process follows the test binary of one package.
type process struct {
	job     *job
	suite   *suite
	isRetry bool

	run     gotest.Run
	nesting nesting
	// summary is go test's line on the package.
	summary string
	// transcript is used under -v.
	transcript transcript
	// announced holds the failures of which Progress has been told.
	announced map[*gotest.Attempt]bool
}

func (p *process) isVerbose() bool { return p.job.flags.On("v") }

func (p *process) take(e gotest.Event) {
	if e.Output != "" && p.isVerbose() {
		p.job.verbose.write(&p.transcript, e.Output)
	}
	e = p.nesting.flatten(e)
	p.run.Add(e)
	a := p.run.Latest(e.Test)
	switch {
	case a == nil:
		if strings.HasPrefix(e.Output, "ok  \t") || strings.HasPrefix(e.Output, "FAIL\t") {
			p.summary = strings.TrimSpace(e.Output)
		}
	case e.IsResult():
		p.announce(a, e.Action, e.Elapsed)
		p.cutOutput(a)
	case !strings.HasPrefix(e.Test, "Example"): // an example gives its message after this line
		// go test holds a result back until the next test speaks, but not this line.
		if status, isStatus := gotest.ParseResultLine(e.Output); isStatus && status.Action == gotest.Fail && status.Test == e.Test {
			p.announce(a, gotest.Fail, status.Elapsed)
		}
	}
}

func (p *process) announce(a *gotest.Attempt, result string, seconds float64) {
	if p.isVerbose() || p.announced[a] {
		return
	}
	if result == gotest.Fail {
		if p.announced == nil {
			p.announced = map[*gotest.Attempt]bool{}
		}
		p.announced[a] = true
	}
	known := p.suite.byName[a.Test]
	p.job.Progress.TestEnded(Ended{
		Package: p.suite.importPath, Test: a.Test, Result: result, Seconds: seconds, Output: p.run.OutputBeforeCrash(a),
		IsRetry: p.isRetry, HadFailed: known != nil && len(known.failedRepeats) > 0,
	})
}

func (p *process) cutOutput(a *gotest.Attempt) {
	switch {
	case a.Result == gotest.Pass:
		a.CutOutput(0)
	case a.Result == gotest.Skip || p.job.failureBytes > failuresInFull:
		a.CutOutput(briefOutput)
	default:
		p.job.failureBytes += len(a.Output())
	}
}

// unstarted matches what go test says of a binary that it could not start.
var unstarted = regexp.MustCompile(`^(fork/exec |exec: |chdir )`)

func (p *process) end(buildOutput string) {
	// Under -json every test that ends says so. One that did not has ended the
	// process, even if that was with status 0.
	p.run.Close(true)
	ended := Ended{Package: p.suite.importPath, Result: p.run.Result, Line: p.summary, IsRetry: p.isRetry}
	for _, a := range p.run.Attempts {
		if a.Result == gotest.Fail {
			p.announce(a, a.Result, a.Elapsed)
		}
	}
	switch outside := p.run.OutsideTests(); {
	case p.run.FailedBuild != "":
		ended.Output = buildOutput
		p.stop("the build failed", buildOutput)
	case p.run.Result == gotest.Fail && len(p.run.Attempts) == 0 && unstarted.MatchString(outside):
		ended.Output = outside
		p.stop("the test binary could not be started", outside)
	case failedOutsideTests(&p.run):
		ended.Output = outside
		p.suite.absorb(&p.run)
	default:
		ended.Output = p.run.Crash() + sharedEnd(&p.run)
		if hasFailedTest(&p.run) {
			ended.Outside = p.run.PrintedOutsideTests()
			p.keepOutside(ended.Outside)
		}
		p.suite.absorb(&p.run)
	}
	if p.isVerbose() { // the transcript has all but the compiler's output
		ended.Line, ended.Output, ended.Outside = "", buildOutput, ""
		p.job.verbose.end(&p.transcript, ended)
		return
	}
	p.job.Progress.PackageEnded(ended)
}

// keepOutside adds to the report what was printed outside the tests, unless it has that text.
func (p *process) keepOutside(text string) {
	if p.job.failureBytes > failuresInFull {
		brief := proc.NewExcerpt(briefOutput)
		_, _ = io.WriteString(brief, text)
		text = brief.String()
	}
	r, output := p.job.result, PackageOutput{Package: p.suite.importPath, Output: text}
	if strings.TrimSpace(text) != "" && !slices.Contains(r.OutsideTests, output) {
		r.OutsideTests = append(r.OutsideTests, output)
		p.job.failureBytes += len(text)
	}
}

func (p *process) stop(why, output string) {
	p.job.result.BuildFailed, p.suite.stopped = true, true
	p.suite.failPackage(why, output)
}
