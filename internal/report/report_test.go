package report

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/testkit"
)

func summaryOf(t *testing.T, path string) *lab.Summary {
	t.Helper()
	record, err := lab.ReadRecord(strings.NewReader(testkit.Read(t, path)))
	testkit.Must(t, err)
	return lab.Summarise(record)
}

func filesOf(t *testing.T, s *lab.Summary) Files {
	t.Helper()
	files, err := LabFiles(Lab(s), s, s.Cells)
	testkit.Must(t, err)
	return files
}

// testdata/format1.jsonl is never rewritten. Its counts must stay what they
// were; intervals may improve.
func TestTheFirstFormatStillOpens(t *testing.T) {
	counts := func(text string) (kept [][]string) {
		rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		testkit.Must(t, err)
		for _, row := range rows {
			kept = append(kept, row[:8])
		}
		return kept
	}
	files := filesOf(t, summaryOf(t, "testdata/format1.jsonl"))
	testkit.Equal(t, counts(string(files["summary.csv"])), counts(testkit.Read(t, "testdata/format1.csv")))
	testkit.Contains(t, string(files["README.md"]), "sync.OnceValue", "385/4000", "plots/timing-durations.svg")
}

func TestTheCommittedResults(t *testing.T) {
	const record = "../../results/blocks.jsonl"
	s := summaryOf(t, record)
	files, size := filesOf(t, s), len(testkit.Read(t, record))
	testkit.Equal(t, filesOf(t, summaryOf(t, record)), files)
	for _, data := range files {
		size += len(data)
	}
	if size > 2_000_000 || !s.Complete {
		t.Errorf("results/ has %d bytes; complete: %v", size, s.Complete)
	}
	for _, d := range []Document{Lab(s), Machines([]*lab.Summary{s, s})} {
		var text strings.Builder
		testkit.Must(t, d.WriteTerminal(&text))
		wantNarrow(t, text.String())
	}
}

func wantNarrow(t interface{ Errorf(string, ...any) }, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if twwidth.Width(line) > columns {
			t.Errorf("wider than %d columns: %s", columns, line)
		}
	}
}

func TestTablesFitAndLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cells := rapid.SliceOfN(rapid.StringMatching(`[a-c治 ]{0,70}`), 2, 8).Draw(t, "cells")
		table := Table{Header: make([]string, len(cells)), Numeric: rapid.IntRange(0, len(cells)).Draw(t, "numeric"), Rows: [][]string{cells}}
		text := table.terminal()
		wantNarrow(t, text)
		for _, letter := range []string{"a", "治"} {
			if strings.Count(text, letter) != strings.Count(strings.Join(cells, ""), letter) {
				t.Fatalf("some %q are lost:\n%s", letter, text)
			}
		}
	})
}

func TestUsersTextStaysText(t *testing.T) {
	const nasty = "=cmd|<script>x</script> [a](http://b) ``` \x1b]0;title\a"
	s := summaryOf(t, "testdata/format1.jsonl")
	s.Label, s.Command, s.Cells[0].Label = nasty, []string{nasty}, nasty
	s.Experiments[0].Subject.Sources[0].Text = nasty
	files := filesOf(t, s)
	testkit.Contains(t, string(files["summary.csv"]), ",'=cmd|")
	testkit.Contains(t, string(files["README.md"]), `=cmd\|\<script\>x\</script\> \[a\](http:/\/b)`, "``````go\n=cmd|")
	page, err := Machines([]*lab.Summary{s}).HTML()
	testkit.Must(t, err)
	var terminal strings.Builder
	testkit.Must(t, Lab(s).WriteTerminal(&terminal))
	if strings.Contains(string(files["index.html"])+string(page), "<script") || strings.Contains(terminal.String(), "\x1b") {
		t.Error("markup or an escape sequence got through")
	}
	testkit.Equal(t, CommandLine("a/b", "it's $HOME", ""), `a/b 'it'\''s $HOME' ''`)
}

func TestOnlyACompleteRunReplacesAResult(t *testing.T) {
	dir := testkit.Tree(t, "-- notes.txt --\nmine\n-- plots/mine.svg --\n<svg/>\n")
	run := func(name string, complete bool) string {
		f, err := OpenFolder(dir)
		testkit.Must(t, err)
		defer f.Close()
		_, err = OpenFolder(dir)
		testkit.Contains(t, fmt.Sprint(err), "another flakelab")
		record, err := f.NewRecord()
		testkit.Must(t, err)
		fmt.Fprintf(record, `{"format":1,"flakelab":%q}`, name)
		testkit.Must(t, record.Close())
		where, err := f.Publish(Files{"README.md": []byte(marker + name), "plots/" + name + ".svg": []byte(marker)}, complete)
		testkit.Must(t, err)
		return where
	}
	holds := func(dir, name string) {
		t.Helper()
		testkit.Contains(t, testkit.Read(t, dir, lab.RecordName), name)
		testkit.Contains(t, testkit.Read(t, dir, "README.md"), name)
	}
	run("first", true)
	holds(run("second", false), "second")
	holds(dir, "first")
	run("third", true)
	holds(dir, "third")
	plots, _ := filepath.Glob(filepath.Join(dir, "plots", "*"))
	testkit.Equal(t, plots, []string{filepath.Join(dir, "plots", "mine.svg"), filepath.Join(dir, "plots", "third.svg")})
	testkit.Equal(t, testkit.Read(t, dir, "notes.txt"), "mine\n")

	testkit.Must(t, os.WriteFile(filepath.Join(dir, "README.md"), []byte("# My flakelab notes"), 0o644))
	_, err := OpenFolder(dir)
	testkit.Contains(t, fmt.Sprint(err), "README.md was not written by flakelab")
}
