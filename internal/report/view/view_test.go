package view

import (
	"strings"
	"testing"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/testkit"
)

const (
	fullRecord  = "../../../results/blocks.jsonl"
	smallRecord = "../store/testdata/format1.jsonl"
)

func summaryOf(t *testing.T, path string) *lab.Summary {
	t.Helper()
	record, err := lab.ReadRecord(strings.NewReader(testkit.Read(t, path)))
	testkit.Must(t, err)
	return lab.Summarise(record)
}

func TestTheCommittedResultsFitATerminal(t *testing.T) {
	const columns = 80
	s := summaryOf(t, fullRecord)
	for _, d := range []render.Document{Lab(s), Machines([]*lab.Summary{s, s})} {
		var text strings.Builder
		testkit.Must(t, d.WriteTerminal(&text))
		for line := range strings.SplitSeq(text.String(), "\n") {
			if twwidth.Width(line) > columns {
				t.Errorf("wider than %d columns: %s", columns, line)
			}
		}
	}
}
