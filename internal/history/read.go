package history

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flakelab/flakelab/internal/signature"
)

// The limits on one file.
const (
	maxFileSize = 4 << 30
	maxNesting  = 64
	maxToken    = 16 << 20 // a line, a tag, or one run of text
)

var (
	errNoReport  = errors.New("it holds no output of go test, JUnit XML or TRX")
	errCompanion = errors.New("it is a build tool's summary, a coverage report or a page, not a test report")
	errLongLine  = fmt.Errorf("a line is longer than the limit of %d MiB", maxToken>>20)

	// companion matches the files that tools put beside their test reports.
	companion = regexp.MustCompile(`^\s*(<[?!][^>]*>\s*)*<(failsafe-summary|testng-results|coverage|CoverageSession|report|project|html)[\s>]`)

	declaredEncoding = regexp.MustCompile(`^<\?xml[^>]* encoding=["']([\w-]+)`)
	rootElement      = regexp.MustCompile(`<(testsuites?|TestRun)([\s>/]|$)`)
	// A log can mention a root element. The real one has nothing but markup around it, or
	// else a prefix that we do not know and then attributes or a child.
	rootAlone       = regexp.MustCompile(`^\s*(<[?!][^>]*>\s*)*<(testsuites?|TestRun)(\s[^>]*$|$|(\s[^>]*)?/?>\s*(<|$))`)
	rootAfterPrefix = regexp.MustCompile(`^<(testsuites?|TestRun)(\s[^>]*=[^>]*>\s*$|(\s[^>]*)?>\s*<)`)
)

func decoded(raw io.Reader) (*bufio.Reader, error) {
	undecoded := bufio.NewReader(raw)
	head, _ := undecoded.Peek(512)
	declared := unicode.UTF8
	// A declaration of UTF-16 that can be read as ASCII is a writer's mistake.
	if m := declaredEncoding.FindSubmatch(head); m != nil && !bytes.HasPrefix(bytes.ToLower(m[1]), []byte("utf")) {
		if declared, _ = charset.Lookup(string(m[1])); declared == nil {
			return nil, fmt.Errorf("its encoding %q is unknown", m[1])
		}
	}
	return bufio.NewReaderSize(transform.NewReader(undecoded, unicode.BOMOverride(declared.NewDecoder())), 64<<10), nil
}

// read goes by what a file holds, not by its name. It returns a report for each job in it,
// and adds to the list of failures, if there is one.
func read(raw io.Reader, failures *failureList) ([]*report, error) {
	text, err := decoded(raw)
	if err != nil {
		return nil, err
	}
	if head, _ := text.Peek(1024); companion.Match(head) {
		return nil, errCompanion
	}
	logs := jobLogs{byJob: map[string]*goLog{}, xml: map[string]*report{}, failures: failures}
	lines := &lineReader{text: text}
	for {
		piece, err := lines.next()
		// XML need have no line ends, so it is looked for before the line is read whole.
		if start := xmlStart(piece); start >= 0 && !logs.isAmidResults(parseLogLine(piece).job) {
			if err := logs.takeXML(piece, start, lines); err != nil {
				return nil, err
			}
			continue
		}
		line, err := restOfLine(piece, err, text)
		if errors.Is(err, errLongLine) && !logs.hasResults() && !eventStart.Match(line) {
			return nil, fmt.Errorf("%w before its first line of over %d MiB", errNoReport, maxToken>>20)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if len(line) > 0 {
			logs.takeLine(line)
		}
		if err != nil {
			return logs.reports()
		}
	}
}

// lineReader lets the reader of XML give back what is not part of its report.
type lineReader struct {
	text   *bufio.Reader
	unread []byte
	err    error // that came with the latest line
}

// next returns a line, or a piece of a long one with bufio.ErrBufferFull.
func (l *lineReader) next() (line []byte, err error) {
	if len(l.unread) > 0 {
		line, l.unread = l.unread, nil
	} else {
		line, l.err = l.text.ReadSlice('\n')
	}
	return line, l.err
}

// xmlStart returns where a report's root element begins in a line, or -1.
func xmlStart(line []byte) int {
	if !bytes.Contains(line, []byte("<testsuite")) && !bytes.Contains(line, []byte("<TestRun")) {
		return -1
	}
	root := rootElement.FindIndex(line)
	if root == nil || !rootAlone.Match(parseLogLine(line).text) && !isAfterPrefix(line, root[0]) {
		return -1
	}
	return root[0]
}

// isAfterPrefix is false for XML that a test has logged.
func isAfterPrefix(line []byte, root int) bool {
	return rootAfterPrefix.Match(line[root:]) && !eventStart.Match(line) && !signature.Logged.Match(parseLogLine(line).text)
}

func restOfLine(piece []byte, err error, text *bufio.Reader) ([]byte, error) {
	if !errors.Is(err, bufio.ErrBufferFull) {
		return piece, err
	}
	line := bytes.Clone(piece)
	for errors.Is(err, bufio.ErrBufferFull) {
		if len(line) > maxToken {
			return line, errLongLine
		}
		piece, err = text.ReadSlice('\n')
		line = append(line, piece...)
	}
	return line, err
}
