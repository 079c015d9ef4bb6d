package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// FailedTheJob is the type that flakelab gives a flakyFailure that was not allowed.
const FailedTheJob = "flaky, and failed the job"

// junit reads JUnit XML. The totals in its headers are ignored, because writers
// disagree on what they count.
type junit struct {
	*report
	// The attempts and marks of the test case that is open.
	current                      result
	failed, skipped, passedAfter bool
	// lastWasEmpty is set for a test whose latest case had no outcome element.
	lastWasEmpty map[id]bool
	seen         map[id]int
}

func (j *junit) open(path []*element) {
	switch e := path[len(path)-1]; e.Name.Local {
	case "testsuite", "testsuites":
		j.sawTimestamp(e.attr("timestamp"))
	case "testcase":
		j.current, j.failed, j.skipped, j.passedAfter = result{}, false, false, false
	}
}

func (j *junit) close(path []*element) {
	e := path[len(path)-1]
	text := func() string { return e.attr("message") + "\n" + string(e.text) }
	switch e.Name.Local {
	case "stackTrace":
		if len(path) > 1 {
			path[len(path)-2].text = e.text
		}
	case "failure", "error":
		// nextest can be told to fail a test that passed on retry, and says so.
		if e.attr("type") == "flaky failure" {
			j.passedAfter, j.current.failedJob = true, true
		} else if !j.failed { // one attempt can write several
			j.failed = true
			j.current.fail(text())
		}
	case "rerunFailure", "rerunError", "flakyFailure", "flakyError":
		j.current.failedJob = j.current.failedJob || e.attr("type") == FailedTheJob
		j.current.fail(text())
	case "skipped":
		j.skipped, j.current.quarantined = true, strings.HasPrefix(e.attr("message"), "quarantined")
	case "testcase":
		j.closeCase(path)
	}
}

func (j *junit) closeCase(path []*element) {
	var suites []string
	for _, e := range path {
		if e.Name.Local == "testsuite" {
			suites = append(suites, e.attr("name"))
		}
	}
	e := path[len(path)-1]
	test := id{cmp.Or(e.attr("classname"), strings.Join(suites, "/")), e.attr("name")}
	if j.passedAfter || !j.failed && !j.skipped {
		j.current.passes++
	}
	if j.seen == nil {
		j.seen, j.lastWasEmpty = map[id]int{}, map[id]bool{}
	}
	switch {
	case strings.HasPrefix(path[0].attr("name"), "jest"):
		// jest-junit writes no retries, so a repeated name is another test.
		if j.seen[test]++; j.seen[test] > 1 {
			test.name += fmt.Sprintf(" #%d", j.seen[test])
		}
	case slices.Contains(suites, "pytest"):
		// pytest-rerunfailures writes a failed attempt as an empty case.
		if j.lastWasEmpty[test] && !strings.Contains(j.current.signature, "on teardown") {
			j.current.passes, j.current.failures = j.current.passes-1, j.current.failures+1
		} else if earlier := j.results[test]; strings.Contains(j.current.signature, "on teardown") {
			j.current.passes, j.current.failures = -earlier.passes, 1-min(1, earlier.failures) // the same attempt
		}
		j.lastWasEmpty[test] = !j.failed && !j.skipped
	}
	j.add(test, j.current)
}

func (*junit) end() {}
