package history

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/flakelab/flakelab/internal/testkit"
)

func readPaths(t *testing.T, paths ...string) (*Result, error) {
	return Read(t.Context(), paths, func(int, int) {})
}

func zipped(t *testing.T, files ...txtar.File) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, f := range files {
		entry, err := w.Create(f.Name)
		testkit.Must(t, err)
		_, _ = entry.Write(f.Data)
	}
	testkit.Must(t, w.Close())
	return b.Bytes()
}

func tarred(t *testing.T, files ...txtar.File) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, f := range files {
		testkit.Must(t, w.WriteHeader(&tar.Header{Name: f.Name, Size: int64(len(f.Data)), Mode: 0o644}))
		_, _ = w.Write(f.Data)
	}
	testkit.Must(t, w.Close())
	return b.Bytes()
}

func gzipped(t *testing.T, data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(data)
	testkit.Must(t, w.Close())
	return b.Bytes()
}

func saved(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	testkit.Must(t, os.WriteFile(path, data, 0o644))
	return path
}

// In the logs of builds 2 and 4 nothing names the test, and the steps of 3 repeat its whole log.
const builds = `
-- 1/test.xml --
<testsuite><testcase classname="m" name="TestA"><failure/></testcase></testsuite>
-- 1/test.log --
--- FAIL: TestA (0.00s)
FAIL	m	0.1s
-- 2/test.log --
ok  	m	0.1s
-- 3/0_test.txt --
--- FAIL: TestA (0.00s)
FAIL	m	0.1s
-- 4/test.log --
--- FAIL: TestB (0.00s)
FAIL
FAIL	m	0.1s
-- 5/test.log --
panic: before TestA could run
FAIL	m	0.1s
-- README.md --
--- FAIL: TestA (0.00s)
FAIL	m	0.1s
-- .hidden/test.xml --
<testsuite><testcase classname="m" name="TestA"/></testsuite>
`

const steps = `
-- 3/test/4_Run go test.txt --
--- FAIL: TestA (0.00s)
FAIL	m	0.1s
`

func TestAnArchiveIsReadLikeAFolder(t *testing.T) {
	files, withSteps := txtar.Parse([]byte(builds)).Files, txtar.Parse([]byte(builds+steps)).Files
	var eachGzipped []txtar.File
	for _, f := range files {
		eachGzipped = append(eachGzipped, txtar.File{Name: f.Name + ".gz", Data: gzipped(t, f.Data)})
	}
	for form, path := range map[string]string{
		"folder":       testkit.Tree(t, builds+steps),
		"zip":          saved(t, "artifacts", zipped(t, withSteps...)),
		"tar.gz":       saved(t, "a.tar.gz", gzipped(t, tarred(t, files...))),
		"zip in a zip": filepath.Dir(saved(t, "a.zip", zipped(t, txtar.File{Name: "b.zip", Data: zipped(t, withSteps...)}))),
		"gz in a zip":  saved(t, "a.zip", zipped(t, eachGzipped...)),
	} {
		r, err := readPaths(t, path)
		testkit.Must(t, err)
		got := fmt.Sprintf("%s: %d runs, %s %s, unreadable %v", form, r.Runs, r.Tests[0].Test, r.Tests[0].Timeline, r.Unreadable)
		testkit.Equal(t, got, form+": 5 runs, TestA X.X., unreadable []")
	}
}

func TestLimitsOnArchives(t *testing.T) {
	report := []byte("ok  \tm\t0.1s\n")
	many := make([]txtar.File, maxEntries+1)
	for i := range many {
		many[i].Name = "folder/" // which is quick to pack
	}
	var declared bytes.Buffer
	w := zip.NewWriter(&declared)
	entry, err := w.CreateRaw(&zip.FileHeader{Name: "a.json", Method: zip.Deflate, UncompressedSize64: 1 << 40})
	testkit.Must(t, err)
	_, _ = io.WriteString(entry, "x")
	testkit.Must(t, w.Close())
	// No pattern for a line of a log reads far into these.
	longLines := bytes.Repeat([]byte("\t"+strings.Repeat("x", 1<<20)+"\n"), alwaysUnpacked>>20+1)
	for want, data := range map[string][]byte{
		"more than 100000 files":    zipped(t, many...),
		"more than 64 MiB":          declared.Bytes(),
		"unpacks to more than":      gzipped(t, longLines),
		"more than 3 times over":    gzipped(t, gzipped(t, gzipped(t, gzipped(t, report)))),
		"holds no output of go":     zipped(t, txtar.File{Name: "package.json", Data: []byte("{}")}),
		"zip: not a valid zip file": zipped(t, txtar.File{Name: "a.txt", Data: report})[:40],
	} {
		_, err := readPaths(t, saved(t, "archive", data))
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}

func TestWhatIsWholeOfACutGzipCounts(t *testing.T) {
	whole := gzipped(t, []byte("--- FAIL: TestA (0.00s)\nFAIL\tm\t0.1s\n"))
	r, err := readPaths(t, saved(t, "a.gz", whole[:len(whole)-4]))
	testkit.Must(t, err)
	testkit.Equal(t, []int{len(r.CutOff), r.Tests[0].Failures}, []int{1, 1})
}

func TestTheJobsOfOneLogAreNoRetries(t *testing.T) {
	log := prefixed("windows\tRun\t"+stamp+" ", "##[error]--- FAIL: TestA (0.00s)\nFAIL\tm\t0.1s\n") +
		prefixed("x-linux\tRun\t"+stamp+" ", "=== RUN   TestA\n--- PASS: TestA (0.00s)\nok  \tm\t0.1s\n")
	r, err := readPaths(t, saved(t, "1.txt", []byte(log)), saved(t, "2.txt", []byte(log)))
	testkit.Must(t, err)
	test := r.Tests[0]
	testkit.Equal(t, fmt.Sprintf("%s in %s: %d red, %d retried", test.Pattern, test.Job, test.Red, test.Retried), "always failing in windows: 2 red, 0 retried")
}

func TestALineThatGitLabHasBrokenIsJoined(t *testing.T) {
	got, err := tally(stamp + ` 01O {"Action":"fail","Pack` + "\n" + stamp + ` 01O+age":"m","Test":"TestA"}` + "\n")
	testkit.Must(t, err)
	testkit.Equal(t, got, "m.TestA=0/1")
}

func TestSilenceReleasesNoTest(t *testing.T) {
	var logs string
	for i, mark := range "X.X.X.X.X" + strings.Repeat(".", 30) {
		logs += fmt.Sprintf("-- %d.log --\n", i)
		if mark == 'X' {
			logs += "--- FAIL: TestA (0.00s)\nFAIL\tm\t0.1s\n"
		} else {
			logs += "ok  \tm\t0.1s\n"
		}
	}
	r, err := readPaths(t, testkit.Tree(t, logs))
	testkit.Must(t, err)
	testkit.Equal(t, r.Tests[0].Suggest, "quarantine")
}

func TestATarSpendsItsAllowanceOnce(t *testing.T) {
	const limit = 1 << 20
	log := txtar.File{Name: "1.log", Data: []byte(failedInText + strings.Repeat("padding\n", limit/10))}
	unpack := func(data []byte) error {
		left := &allowance{bytes: limit, limit: limit, entries: maxEntries}
		return newCollector().unpack(t.Context(), candidate{path: "a", isNamed: true}, bytes.NewReader(data), left)
	}
	testkit.Must(t, unpack(gzipped(t, tarred(t, log))))
	testkit.Must(t, unpack(zipped(t, txtar.File{Name: "a.tar", Data: tarred(t, log)})))
	testkit.Contains(t, fmt.Sprint(unpack(gzipped(t, tarred(t, log, log)))), "unpacks to more than 1 MiB")
}

// pipeToStandardInput returns the end to write to.
func pipeToStandardInput(t *testing.T) *os.File {
	r, w, err := os.Pipe()
	testkit.Must(t, err)
	original := os.Stdin
	os.Stdin = r
	t.Cleanup(func() {
		os.Stdin = original
		w.Close()
		r.Close()
	})
	return w
}

func TestADashIsStandardInput(t *testing.T) {
	log := []byte(failedInText)
	readPiped := func(data []byte) (*Result, error) {
		w := pipeToStandardInput(t)
		go func() {
			_, _ = w.Write(data)
			w.Close()
		}()
		return readPaths(t, "-", saved(t, "other.log", log), "-")
	}
	for _, data := range [][]byte{log, gzipped(t, log), zipped(t, txtar.File{Name: "1.log", Data: log})} {
		r, err := readPiped(data)
		testkit.Must(t, err)
		testkit.Must(t, r.Err())
		testkit.Equal(t, r.Tests[0].Timeline, "XX")
	}
	r, err := readPiped(nil)
	testkit.Must(t, err)
	testkit.Contains(t, fmt.Sprint(r.Err()), "cannot read standard input: it holds no")
}

func TestAnInterruptEndsTheWaitForStandardInput(t *testing.T) {
	pipeToStandardInput(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Read(ctx, []string{"-"}, func(int, int) {})
	testkit.Equal(t, errors.Is(err, context.Canceled), true)
}

func TestTheFormatThatKnowsMostIsRead(t *testing.T) {
	const formats = `
-- 12.json --
{"Action":"fail","Package":"m","Test":"TestA"}
{"Action":"fail","Package":"m","Test":"TestOnlyHere"}
{"Action":"fail","Package":"m"}
{"Action":"pass","Package":"m","Test":"TestA"}
{"Action":"pass","Package":"m"}
-- 12.log --
FAIL	m [build failed]
ok  	m	0.1s
-- 12.txt --
{"Action":"pass","Package":"m","Test":"TestA"}
-- 12.xml --
<testsuite><testcase classname="m" name="TestA"><flakyFailure type="flaky, and failed the job"/></testcase></testsuite>
`
	files := txtar.Parse([]byte(formats)).Files
	for _, path := range []string{
		testkit.Tree(t, formats),
		saved(t, "a.zip", zipped(t, files...)),
		saved(t, "a.tar", tarred(t, files...)),
		saved(t, "a.tar", tarred(t, files[1], files[0], files[3], files[2])),
	} {
		r, err := readPaths(t, path)
		testkit.Must(t, err)
		testkit.Equal(t, figures(r), "m TestA: ~, 1 red, 1 of 2 failed: (no message)\n")
		testkit.Equal(t, []int{r.Runs, len(r.Tests), r.QuietRuns, len(r.Notes)}, []int{1, 1, 0, 3})
	}
}
