package view

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/gate"
	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/history"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/signature"
)

type junitRoot struct {
	XMLName  xml.Name      `xml:"testsuites"`
	Tests    int           `xml:"tests,attr"`
	Failures int           `xml:"failures,attr"`
	Errors   int           `xml:"errors,attr"`
	Time     seconds       `xml:"time,attr"`
	Suites   []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name      string      `xml:"name,attr"`
	Tests     int         `xml:"tests,attr"`
	Failures  int         `xml:"failures,attr"`
	Errors    int         `xml:"errors,attr"`
	Skipped   int         `xml:"skipped,attr"`
	Flakes    int         `xml:"flakes,attr"`
	Time      seconds     `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

// The elements are in the order of Surefire's schema.
type junitCase struct {
	Name    string         `xml:"name,attr"`
	Class   string         `xml:"classname,attr"`
	Time    seconds        `xml:"time,attr"`
	Failure *junitAttempt  `xml:"failure"`
	Reruns  []junitAttempt `xml:"rerunFailure"`
	Flakes  []junitAttempt `xml:"flakyFailure"`
	Skipped *junitAttempt  `xml:"skipped"`
	Output  string         `xml:"system-out,omitempty"`
}

// Text is never put in CDATA, where encoding/xml would let through the control
// characters that make CI systems reject a file.
type junitAttempt struct {
	Message string  `xml:"message,attr"`
	Type    string  `xml:"type,attr,omitempty"`
	Text    string  `xml:",chardata"`
	Trace   *string `xml:"stackTrace"`
}

type seconds float64

func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", s), nil }

// JUnit renders a job in Surefire's form, which keeps every failed attempt. The cases
// have the names that gotestsum gives them.
func JUnit(r *gate.Result, hunted Hunted) ([]byte, error) {
	var suites []*junitSuite
	for _, t := range r.Tests {
		if len(suites) == 0 || suites[len(suites)-1].Name != t.Package {
			suites = append(suites, &junitSuite{Name: t.Package, Timestamp: r.Started.Format(time.RFC3339)})
		}
		suites[len(suites)-1].add(t, r.GoErrors, hunted.inBrief(t))
	}
	root := junitRoot{Time: seconds(r.Seconds), Suites: suites}
	for _, s := range suites {
		root.Tests, root.Failures = root.Tests+s.Tests, root.Failures+s.Failures
	}
	text := bytes.NewBufferString(xml.Header)
	text.Grow(roughSize(r)) // a buffer that doubles takes three times the memory
	encoder := xml.NewEncoder(text)
	encoder.Indent("", "  ")
	err := encoder.Encode(root)
	return append(text.Bytes(), '\n'), err
}

func (s *junitSuite) add(t *gate.Test, goErrors, diagnoses string) {
	c := junitCase{Name: t.Test, Class: t.Package, Output: render.Printable(diagnoses)}
	var failed []junitAttempt
	for i, a := range t.History {
		if i == 0 || a.Result == gotest.Pass {
			c.Time = seconds(a.Seconds)
		}
		if output := render.Printable(a.Output); a.Result == gotest.Fail {
			failed = append(failed, junitAttempt{Message: cmp.Or(signature.Of(output), t.Why, "failed"), Type: "failure", Trace: &output})
		}
	}
	switch t.Verdict {
	case gate.Failed:
		s.Failures++
		c.Failure, c.Reruns = &junitAttempt{Message: failed[0].Message, Type: "failure", Text: *failed[0].Trace + t.Why}, failed[1:]
		if t.Test == gate.PackageTest {
			c.Name, c.Class, c.Failure.Type = "TestMain", "", history.FailedThePackage
			if *failed[0].Trace == "" {
				c.Failure.Text = render.Printable(goErrors) + t.Why
			}
		}
	case gate.Flaky:
		s.Flakes++
		if c.Flakes = failed; !t.Allowed {
			failed[0].Type = history.FailedTheJob
		}
	case gate.Skipped:
		s.Skipped++
		output := strings.TrimSpace(render.Printable(t.History[0].Output))
		c.Skipped = &junitAttempt{Message: "skipped: " + cmp.Or(t.Why, output)}
	case gate.Quarantined:
		s.Skipped++
		c.Skipped = &junitAttempt{Message: "quarantined: " + t.Why}
	case gate.Passed:
	}
	s.Tests, s.Cases = s.Tests+1, append(s.Cases, c)
	if !t.IsSubtest() { // whose time is part of its test's
		s.Time += c.Time
	}
}

func roughSize(r *gate.Result) (size int) {
	const tagsAndMessage = 512
	for _, t := range r.Tests {
		for _, a := range t.History {
			size += tagsAndMessage + len(a.Output)
		}
	}
	return size
}
