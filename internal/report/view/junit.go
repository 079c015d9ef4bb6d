package view

import (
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

// JUnit renders a job in Surefire's form, which keeps every failed attempt.
func JUnit(r *gate.Result) ([]byte, error) {
	var suites []*junitSuite
	for _, t := range r.Tests {
		if len(suites) == 0 || suites[len(suites)-1].Name != t.Package {
			suites = append(suites, &junitSuite{Name: t.Package, Timestamp: r.Started.Format(time.RFC3339)})
		}
		suites[len(suites)-1].add(t)
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name      `xml:"testsuites"`
		Suites  []*junitSuite `xml:"testsuite"`
	}{Suites: suites}, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}

func (s *junitSuite) add(t *gate.Test) {
	c := junitCase{Name: t.Test, Class: t.Package}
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
	s.Tests, s.Time, s.Cases = s.Tests+1, s.Time+c.Time, append(s.Cases, c)
}
