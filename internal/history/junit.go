package history

import (
	"cmp"
	"slices"
	"strings"
)

// The types that flakelab gives a flakyFailure that was not allowed, and the failure of a
// package outside its tests.
const (
	FailedTheJob     = "flaky, and failed the job"
	FailedThePackage = "package failure"
)

// junit reads JUnit XML. The totals in its headers are ignored, because writers
// disagree on what they count.
type junit struct {
	*report
	// The attempts and marks of the test case that is open.
	current                      result
	failed, skipped, passedAfter bool
	isPackage                    bool
	// inSuite has the names that the open suite has had so far.
	inSuite map[id]namesakes
	// isGo is set for a writer that gives one name only to one test.
	isGo bool
	// jestCases counts each name in the whole file, since jest-junit writes no retries.
	jestCases map[id]int
	// failures is set if they are kept. inCase has the texts of the open case, and
	// failedInSuite the cases of the open suite.
	failures      *failureList
	inCase        []string
	failedInSuite distinct
}

// namesakes are the cases of one name in one suite.
type namesakes struct {
	cases, tests int
	lastPassed   bool
}

func (j *junit) open(path []*element) {
	switch e := path[len(path)-1]; e.Name.Local {
	case "testsuite", "testsuites":
		j.sawTimestamp(e.attr("timestamp"))
		j.inSuite = map[id]namesakes{}
	case "property":
		j.isGo = j.isGo || e.attr("name") == "go.version"
	case "testcase":
		j.current, j.failed, j.skipped, j.passedAfter, j.isPackage = result{}, false, false, false, false
	}
}

func (j *junit) close(path []*element) {
	e := path[len(path)-1]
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
			j.failed, j.isPackage = true, e.attr("type") == FailedThePackage
			j.fail(e)
		}
	case "rerunFailure", "rerunError", "flakyFailure", "flakyError":
		j.current.failedJob = j.current.failedJob || e.attr("type") == FailedTheJob
		j.fail(e)
	case "skipped":
		j.skipped, j.current.quarantined = true, strings.HasPrefix(e.attr("message"), "quarantined")
	case "testcase":
		j.closeCase(path)
	case "testsuite":
		if j.isGo {
			j.keepRepeatsRed()
		}
		j.end()
	}
}

func (j *junit) fail(e *element) {
	j.current.fail(failureText(e))
	if j.failures != nil {
		j.inCase = append(j.inCase, cmp.Or(strings.TrimSpace(string(e.text)), failureText(e)))
	}
}

func failureText(e *element) string {
	// gotestsum always says this, and flakelab does for lack of a message.
	if strings.EqualFold(e.attr("message"), "failed") {
		return string(e.text)
	}
	return e.attr("message") + "\n" + string(e.text)
}

// keepRepeatsRed tells -count from retries, which gotestsum writes alike. The tests that
// never failed show how many repeats there were, and only a case beyond those is a retry.
func (j *junit) keepRepeatsRed() {
	repeats := 0
	for test, seen := range j.inSuite {
		isTopLevel := !strings.Contains(test.name, "/")
		if isTopLevel && j.results[test].failures == 0 && (repeats == 0 || seen.cases < repeats) {
			repeats = seen.cases
		}
	}
	for test, seen := range j.inSuite {
		if j.results[test].failures > 0 && seen.cases <= repeats {
			j.add(test, result{endedRed: true})
		}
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
	// gotestsum gives the failure of a package this name, and no class.
	if j.isPackage || j.failed && test.name == "TestMain" && e.attr("classname") == "" {
		test.name = packageTest
	}
	for _, text := range j.inCase {
		j.failedInSuite.keep(Failure{Package: test.pkg, Test: strings.TrimPrefix(test.name, packageTest), Text: text})
	}
	j.inCase = nil
	passed := j.passedAfter || !j.failed && !j.skipped
	if passed {
		j.current.passes++
	}
	j.current.endedRed = !passed && j.current.failures > 0
	earlier := j.inSuite[test]
	now := namesakes{cases: earlier.cases + 1, tests: max(1, earlier.tests), lastPassed: passed}
	isRetry := earlier.tests > 0
	switch {
	case strings.HasPrefix(path[0].attr("name"), "jest"):
		j.jestCases[test]++
		now.tests = j.jestCases[test]
	case slices.Contains(suites, "pytest"):
		j.mendPytest(test, earlier.lastPassed)
	case earlier.lastPassed && !j.isGo: // nobody retries a test that has passed
		now.tests++
	}
	j.inSuite[test] = now
	if isRetry {
		j.addRetry(test.numbered(now.tests), j.current)
	} else {
		j.add(test.numbered(now.tests), j.current)
	}
}

// mendPytest allows for two habits. An error in the teardown is a second case for the
// same attempt, and pytest-rerunfailures writes a failed attempt as an empty case.
func (j *junit) mendPytest(test id, lastWasEmpty bool) {
	if strings.Contains(j.current.signature, "on teardown") {
		earlier := j.results[test]
		j.current.passes, j.current.failures = -earlier.passes, 1-min(1, earlier.failures)
	} else if lastWasEmpty {
		j.add(test, result{passes: -1, failures: 1, endedRed: true})
	}
}

func (j *junit) end() {
	if j.failures != nil {
		j.failures.add(j.failedInSuite.all)
	}
	j.failedInSuite = distinct{}
}
