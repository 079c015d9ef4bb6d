package history

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flakelab/flakelab/internal/signature"
)

// The limits on one file.
const (
	maxFileSize = 4 << 30
	maxNesting  = 64
	maxToken    = 16 << 20 // one tag, or one run of text
)

// id names a test: by Go package or class name, and by its own name.
type id struct{ pkg, name string }

// result is all the attempts at one test in one report.
type result struct {
	passes, failures int32
	quarantined      bool
	failedJob        bool // though it passed on retry
	// ownFault is set on a Go test that complained itself, beside its subtests.
	ownFault  bool
	signature string // of the first failure
}

func (r *result) fail(text string) {
	if r.failures++; r.signature == "" {
		r.signature = signature.Of(text)
	}
}

func (r *result) merge(other result) {
	r.passes, r.failures = r.passes+other.passes, r.failures+other.failures
	r.quarantined, r.ownFault = r.quarantined || other.quarantined, r.ownFault || other.ownFault
	r.failedJob = r.failedJob || other.failedJob
	if r.signature == "" {
		r.signature = other.signature
	}
}

// report is one file.
type report struct {
	results map[id]result
	time    time.Time // the earliest in it, if it has any
	// failedPackages failed to build, or outside any test.
	failedPackages []string
	cached         int
	damaged        int // lines that look like events and are not
	cutOff         bool
}

func (r *report) add(test id, attempts result) {
	sum := r.results[test]
	sum.merge(attempts)
	r.results[test] = sum
}

func (r *report) sawTime(t time.Time) {
	// Some writers put the zero time, or the epoch, where they have none.
	if t.Year() > 1970 && (r.time.IsZero() || t.Before(r.time)) {
		r.time = t
	}
}

var (
	errNoReport  = errors.New("it holds no go test -json events, JUnit XML or TRX")
	errCompanion = errors.New("it is a build tool's summary or coverage report, not JUnit XML")
	// companion matches the files that tools put beside their test reports.
	companion = regexp.MustCompile(`^(<[?!][^>]*>\s*)*<(failsafe-summary|testng-results|coverage|CoverageSession|report|project)[\s>]`)
)

func readFile(path string) (*report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, fmt.Errorf("it is larger than the limit of %d GiB", maxFileSize>>30)
	}
	return read(file)
}

var (
	declaredEncoding = regexp.MustCompile(`^<\?xml[^>]* encoding=["']([\w-]+)`)
	reportStart      = regexp.MustCompile(`"Action": ?"|<(testsuites?|TestRun)[\s>/]`)
)

// read goes by what a file holds, not by its name, and passes over any log
// lines before the report starts.
func read(raw io.Reader) (*report, error) {
	undecoded := bufio.NewReader(raw)
	head, _ := undecoded.Peek(512)
	if companion.Match(head) {
		return nil, errCompanion
	}
	declared := unicode.UTF8
	// A declaration of UTF-16 that can be read as ASCII is a writer's mistake.
	if m := declaredEncoding.FindSubmatch(head); m != nil && !bytes.HasPrefix(bytes.ToLower(m[1]), []byte("utf")) {
		if declared, _ = charset.Lookup(string(m[1])); declared == nil {
			return nil, fmt.Errorf("its encoding %q is unknown", m[1])
		}
	}
	text := bufio.NewReaderSize(transform.NewReader(undecoded, unicode.BOMOverride(declared.NewDecoder())), 64<<10)
	r := &report{results: map[id]result{}}
	for {
		line, err := text.ReadSlice('\n')
		switch at := reportStart.FindIndex(line); {
		case at != nil && line[at[0]] == '<':
			return r, r.readXML(io.MultiReader(bytes.NewReader(bytes.Clone(line[at[0]:])), text))
		case at != nil:
			return r, r.readGoEvents(io.MultiReader(bytes.NewReader(bytes.Clone(line)), text))
		case errors.Is(err, io.EOF):
			return nil, errNoReport
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
}
