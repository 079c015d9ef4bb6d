package view

import (
	"slices"
	"strings"
	"testing"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/testkit"
	"github.com/flakelab/flakelab/stats"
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

func terminalLines(t *testing.T, d render.Document) []string {
	t.Helper()
	var text strings.Builder
	testkit.Must(t, d.WriteTerminal(&text))
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}

func TestReportsFitTheWidthOfATerminal(t *testing.T) {
	const columns = 80
	for _, s := range []*lab.Summary{summaryOf(t, fullRecord), summaryOf(t, smallRecord)} {
		lines := Bars(s)
		for _, d := range []render.Document{LabBrief(s), LabDetails(s), Machines([]*lab.Summary{s, s})} {
			lines = append(lines, terminalLines(t, d)...)
		}
		for _, line := range lines {
			if twwidth.Width(line) > columns {
				t.Errorf("wider than %d columns: %s", columns, line)
			}
		}
	}
}

func TestABriefReportIsShortAndEndsInTheOverview(t *testing.T) {
	const mostLines = 80
	all := summaryOf(t, fullRecord)
	selections := [][]lab.Experiment{all.Experiments}
	for i, first := range all.Experiments {
		selections = append(selections, []lab.Experiment{first})
		for _, second := range all.Experiments[i+1:] {
			selections = append(selections, []lab.Experiment{first, second})
		}
	}
	for _, selection := range selections {
		s := *all
		s.Experiments = selection
		lines := terminalLines(t, LabBrief(&s))
		text := strings.Join(lines, "\n")
		_, lastTable, _ := strings.Cut(text, "\nexperiment  ")
		isPlain := !strings.Contains(text, "design") && !strings.Contains(text, "h = ")
		if len(lines) > mostLines || !isPlain || strings.Contains(lastTable, "\n\n") {
			t.Fatalf("%d lines:\n%s", len(lines), text)
		}
		for _, e := range selection {
			testkit.Contains(t, lastTable, "\n"+e.Name+" ")
		}
	}
	testkit.Contains(t, strings.Join(terminalLines(t, LabDetails(all)), "\n"), "design", "h = ", "Load delivered")
}

func TestBarsNarrowAsBlocksArrive(t *testing.T) {
	record, err := lab.ReadRecord(strings.NewReader(testkit.Read(t, fullRecord)))
	testkit.Must(t, err)
	all := record.Blocks
	widthAfter := func(rounds int) int {
		record.Blocks = slices.DeleteFunc(slices.Clone(all), func(b lab.Block) bool { return b.Experiment != "order" || b.Round >= rounds })
		bars := Bars(lab.Summarise(record))
		testkit.Contains(t, bars[1], "flaky, idle", "●")
		return strings.Count(bars[1], "━")
	}
	if early, late := widthAfter(1), widthAfter(25); early <= late {
		t.Errorf("the bar went from %d columns to %d", early, late)
	}
}

func TestJobsAreNotRatesWhenMachinesStandSideBySide(t *testing.T) {
	s := summaryOf(t, fullRecord)
	_, quarantine, _ := strings.Cut(strings.Join(terminalLines(t, Machines([]*lab.Summary{s, s})), "\n"), "\nquarantine\n")
	testkit.Equal(t, []int{strings.Count(quarantine, "everything"), strings.Count(quarantine, "%")}, []int{2, 0})
}

func TestAConclusionGivesItsBoundAndItsTimeOuts(t *testing.T) {
	r := &lab.Result{Cell: lab.Cell{Variant: "command"}, Estimate: stats.FromSeries(slices.Repeat([]stats.Block{{Trials: 1}}, 25)), Timeouts: 175}
	testkit.Equal(t, plainWords(lab.Experiment{Name: lab.CommandExperiment, Results: []*lab.Result{r}}),
		"The command never failed, so its rate is below 13.7%. That leaves out 175 runs that timed out.")
}
