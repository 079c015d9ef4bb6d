package gotest

import (
	"regexp"
	"strconv"
	"strings"
)

// The actions that only plain text gives.
const (
	// StillRunning names a test that a time-out has listed. Without -v nothing else does.
	StillRunning = "still-running"
	// Finished is the closing PASS or FAIL, which a process that has crashed never prints.
	Finished = "finished"
)

var (
	// flakelab test adds the package to a result, since it mixes the lines of several.
	resultLine = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \((-?[\d.]+)s\)(?: in (\S+))?\s*$`)
	turnLine   = regexp.MustCompile(`=== (RUN|PAUSE|CONT|NAME) +(\S*)\s*$`)
	// Pasted text can have spaces for go test's tabs.
	packageLine  = regexp.MustCompile(`^(ok|FAIL)\s+(\S+)\s+([\d.]+s|\(cached\)|\[(build|setup) failed\])(\s|$)`)
	timedOutTest = regexp.MustCompile(`^\s+(\S+) \(\d[\w.]*\)\s*$`)
)

// quoteBar is what flakelab puts before the output of a test.
const quoteBar = "  │ "

// ParseResultLine reads a line that ends like "--- FAIL: TestUpload (0.01s)".
func ParseResultLine(line string) (e Event, isResult bool) {
	if !strings.Contains(line, "--- ") {
		return e, false
	}
	m := resultLine.FindStringSubmatch(line)
	if m == nil {
		return e, false
	}
	seconds, _ := strconv.ParseFloat(m[3], 64)
	return Event{Action: strings.ToLower(m[1]), Test: m[2], Elapsed: seconds, Package: m[4]}, true
}

// TextParser turns the plain output of go test, with or without -v, into events. Text
// names a package only at its end, so most events have none.
type TextParser struct {
	// running owns the output under -v.
	running string
	// unfinished has the top-level tests that -v has announced and that have no result yet.
	unfinished map[string]bool
	// The running test has printed a result of another go test, and then its closing word.
	quotedResult, quotedClosing bool
	// reported holds the results under which output is indented, the outermost first.
	reported []reportedTest
	// inTimeOut is set in a time-out's list of the running tests.
	inTimeOut bool
}

type reportedTest struct {
	Event
	indent int
}

// Parse takes a line without its end, and passes on the events that it stands for.
func (p *TextParser) Parse(line string, emit func(Event)) {
	if quoted, isQuoted := strings.CutPrefix(line, quoteBar); isQuoted {
		owner := p.ownerAt(len(line))
		emit(Event{Action: "output", Package: owner.Package, Test: owner.Test, Output: quoted + "\n"})
		return
	}
	indent := len(line) - len(strings.TrimLeft(line, " \t"))
	if p.parseResult(line, indent, emit) || indent == 0 && (p.parseTurn(line, emit) || p.parseEnd(line, emit)) {
		return
	}
	if p.inTimeOut {
		if m := timedOutTest.FindStringSubmatch(line); m != nil {
			emit(Event{Action: StillRunning, Test: m[1]})
		}
	}
	p.inTimeOut = strings.HasPrefix(line, "panic: test timed out") || p.inTimeOut && !strings.HasPrefix(line, "goroutine ")
	emit(Event{Action: "output", Test: p.ownerAt(indent).Test, Output: line + "\n"})
}

func (p *TextParser) ownerAt(indent int) Event {
	owner := Event{Test: p.running}
	for _, r := range p.reported {
		// An Example's message follows its result, and is not indented.
		if r.indent < indent || r.Action == Fail && strings.HasPrefix(r.Test, "Example") {
			owner = r.Event
		}
	}
	return owner
}

// parseResult accepts a result after other text too, since a test's own output need not
// end its line. An indented one is only logged, unless it is that of a subtest.
func (p *TextParser) parseResult(line string, indent int, emit func(Event)) bool {
	e, isResult := ParseResultLine(line)
	if !isResult {
		return false
	}
	isUnderParent := len(p.reported) > 0 && strings.HasPrefix(e.Test, p.reported[0].Test+"/") && strings.HasPrefix(line[indent:], "--- ")
	if indent > 0 && !isUnderParent {
		return false
	}
	if indent == 0 && p.isQuoted(e) {
		p.quotedResult = true
		return false
	}
	delete(p.unfinished, e.Test)
	p.quotedResult, p.quotedClosing = false, false
	for len(p.reported) > 0 && p.reported[len(p.reported)-1].indent >= indent {
		p.reported = p.reported[:len(p.reported)-1]
	}
	p.running, p.reported = "", append(p.reported, reportedTest{e, indent})
	emit(e)
	return true
}

// isQuoted reports whether a running test has printed a result: -v announces every real one.
func (p *TextParser) isQuoted(result Event) bool {
	top, _, _ := strings.Cut(result.Test, "/")
	return len(p.unfinished) > 0 && !p.unfinished[top] && result.Package == ""
}

func (p *TextParser) parseTurn(line string, emit func(Event)) bool {
	if !strings.Contains(line, "=== ") {
		return false
	}
	m := turnLine.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	p.running, p.reported = m[2], nil
	if p.unfinished == nil {
		p.unfinished = map[string]bool{}
	}
	if top, _, _ := strings.Cut(p.running, "/"); top != "" {
		p.unfinished[top] = true
	}
	if action := statusActions["=== "+m[1]]; action != "" && m[2] != "" {
		emit(Event{Action: action, Test: m[2]})
	}
	return true
}

func (p *TextParser) parseEnd(line string, emit func(Event)) bool {
	if word := strings.TrimSpace(line); word == "PASS" || word == "FAIL" {
		if p.quotedResult {
			p.quotedClosing = true
			return false
		}
		// A test's child process can print the word too, so the tests may yet go on.
		*p = TextParser{unfinished: p.unfinished}
		emit(Event{Action: Finished})
		return true
	}
	if !strings.HasPrefix(line, "ok") && !strings.HasPrefix(line, "FAIL") {
		return false
	}
	m := packageLine.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	if p.quotedClosing {
		p.quotedResult, p.quotedClosing = false, false
		return false
	}
	*p = TextParser{}
	end := Event{Action: Fail, Package: m[2], Output: line + "\n"}
	if m[1] == "ok" {
		end.Action = Pass
	}
	emit(end)
	return true
}
