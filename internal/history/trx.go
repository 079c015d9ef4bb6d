package history

import (
	"slices"
	"strings"
)

// trx reads Visual Studio's TRX. Results and class names are in different parts
// of the file, and are joined at its end.
type trx struct {
	*report
	classes map[string]string // by test id
	rows    []trxRow
}

type trxRow struct {
	testID, name string
	result
}

func (t *trx) open(path []*element) {
	switch e := path[len(path)-1]; e.Name.Local {
	case "Times":
		t.sawTimestamp(e.attr("start"))
	case "TestMethod":
		t.classes[path[len(path)-2].attr("id")] = withoutAssembly(e.attr("className"))
	}
}

// withoutAssembly cuts a class at the first comma that is not among its arguments.
func withoutAssembly(class string) string {
	depth := 0
	for i, c := range class {
		switch {
		case strings.ContainsRune("([<", c):
			depth++
		case strings.ContainsRune(")]>", c):
			depth--
		case c == ',' && depth == 0:
			return class[:i]
		}
	}
	return class
}

func (t *trx) close(path []*element) {
	switch e := path[len(path)-1]; e.Name.Local {
	case "Message":
		if path[len(path)-2].Name.Local != "ErrorInfo" {
			return // a line of the test's log
		}
		for _, owner := range slices.Backward(path) {
			if owner.Name.Local == "UnitTestResult" {
				owner.text = e.text
				break
			}
		}
	case "UnitTestResult":
		row := trxRow{testID: e.attr("testId"), name: e.attr("testName")}
		switch e.attr("outcome") {
		case "Passed", "PassedButRunAborted", "Completed", "Warning":
			row.passes++
		case "Failed", "Error", "Timeout", "Aborted":
			row.fail(string(e.text))
			row.endedRed = true
		}
		t.rows = append(t.rows, row)
	}
}

// end takes rows of one name for different tests, since a TRX file holds no retries. Their
// order changes from run to run, and that of their ids does not.
func (t *trx) end() {
	slices.SortStableFunc(t.rows, func(a, b trxRow) int { return strings.Compare(a.testID, b.testID) })
	seen := map[id]int{}
	for _, row := range t.rows {
		class := t.classes[row.testID]
		test := id{class, strings.TrimPrefix(row.name, class+".")}
		seen[test]++
		t.add(test.numbered(seen[test]), row.result)
	}
}
