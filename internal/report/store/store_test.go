package store

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/report/view"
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
	files, err := LabFiles(view.Lab(s), s, s.Cells)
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
	const record = "../../../results/blocks.jsonl"
	s := summaryOf(t, record)
	files, size := filesOf(t, s), len(testkit.Read(t, record))
	testkit.Equal(t, filesOf(t, summaryOf(t, record)), files)
	for _, data := range files {
		size += len(data)
	}
	if size > 2_000_000 || !s.Complete {
		t.Errorf("results/ has %d bytes; complete: %v", size, s.Complete)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const nasty = "=cmd|<script>x</script> [a](http://b) ``` \x1b]0;title\a"
	s := summaryOf(t, "testdata/format1.jsonl")
	s.Label, s.Command, s.Cells[0].Label = nasty, []string{nasty}, nasty
	s.Experiments[0].Subject.Sources[0].Text = nasty
	files := filesOf(t, s)
	testkit.Contains(t, string(files["summary.csv"]), ",'=cmd|")
	testkit.Contains(t, string(files["README.md"]), `=cmd\|\<script\>x\</script\> \[a\](http:/\/b)`, "``````go\n=cmd|")
	page, err := view.Machines([]*lab.Summary{s}).HTML()
	testkit.Must(t, err)
	var terminal strings.Builder
	testkit.Must(t, view.Lab(s).WriteTerminal(&terminal))
	if strings.Contains(string(files["index.html"])+string(page), "<script") || strings.Contains(terminal.String(), "\x1b") {
		t.Error("markup or an escape sequence got through")
	}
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
		files := Files{"README.md": []byte(render.Marker + name), "plots/" + name + ".svg": []byte(render.Marker)}
		where, err := f.Publish(files, complete)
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
