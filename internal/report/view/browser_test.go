package view

import (
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestMain(m *testing.M) {
	proc.ServeRole()
	os.Exit(m.Run())
}

// browse opens a page of a folder in a browser, and returns what the browser prints.
func browse(t *testing.T, dir, page string, flags ...string) string {
	t.Helper()
	browser, err := exec.LookPath("chromium")
	if err != nil {
		browser, err = exec.LookPath("google-chrome")
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("needs chromium or google-chrome on PATH")
	}
	testkit.Must(t, err)
	args := append([]string{browser, "--user-data-dir=" + dir}, strings.Fields(
		"--headless --hide-scrollbars --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync")...)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	args = append(args, flags...)
	output, err := proc.Output(t.Context(), proc.Command{Args: append(args, "file://"+filepath.ToSlash(dir)+"/"+page)})
	testkit.Must(t, err)
	return string(output)
}

func bodyOf(dom string) string {
	_, body, _ := strings.Cut(dom, "<body>")
	body, _, _ = strings.Cut(body, "</body>")
	return body
}

// layout returns what a browser finds wrong with pages, at a phone's width and
// a projector's. Frames are used because a window cannot be as narrow as a phone.
func layout(t *testing.T, documents ...render.Document) string {
	t.Helper()
	harness := "<!doctype html><meta charset=utf-8><script>" + testkit.Read(t, "testdata/layout.js") + "</script><body>"
	for _, d := range documents {
		page, err := d.HTML()
		testkit.Must(t, err)
		for _, width := range []int{390, 1440} {
			harness += fmt.Sprintf(`<iframe width=%d height=900 srcdoc="%s"></iframe>`, width, html.EscapeString(string(page)))
		}
	}
	dir, remove, err := proc.TempDir()
	testkit.Must(t, err)
	defer remove()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "harness.html"), []byte(harness), 0o600))
	return bodyOf(browse(t, dir, "harness.html", "--dump-dom"))
}

func TestPagesInABrowser(t *testing.T) {
	full, small := summaryOf(t, fullRecord), summaryOf(t, smallRecord)
	full.Label, small.Label = "desk", "a laptop whose name is as long as may be"
	testkit.Equal(t, layout(t, Lab(full), Lab(small), Machines([]*lab.Summary{full, small})), "layout is sound")

	tooWide := render.Plot{
		Title: "x", X: strings.Repeat("long ", 40), Series: []render.Series{{Points: []render.Point{{X: 1, Y: 1}}}},
	}
	section := render.Section{Parts: []render.Part{{Plots: []render.Plot{tooWide}}}}
	testkit.Contains(t, layout(t, render.Document{Sections: []render.Section{section}}), "clipped label")
}

func TestHuntPagesInABrowser(t *testing.T) {
	oneRun := overtakenFinding()
	oneRun.Passing = diagnose.Timeline{}
	found := resultWith(overtakenFinding(), orderFinding(), crowdedFinding(), oneRun)
	unbroken := resultSaying(hostileText + strings.Repeat("W", 200))
	testkit.Equal(t, layout(t, HuntPage(found, nil), HuntPage(unbroken, nil), HuntPage(resultWith(), nil)), "layout is sound")
}
