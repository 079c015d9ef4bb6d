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
		class, _, _ := strings.Cut(e.attr("className"), ",") // an assembly may follow
		t.classes[path[len(path)-2].attr("id")] = class
	}
}

func (t *trx) close(path []*element) {
	switch e := path[len(path)-1]; e.Name.Local {
	case "Message":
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
		}
		t.rows = append(t.rows, row)
	}
}

func (t *trx) end() {
	for _, row := range t.rows {
		class := t.classes[row.testID]
		t.add(id{class, strings.TrimPrefix(row.name, class+".")}, row.result)
	}
}
