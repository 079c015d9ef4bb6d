package view

import (
	"bytes"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/testkit"
)

func deckOf(t *testing.T, runs SlideRuns) (deck render.Deck, page string, borrowed []string) {
	t.Helper()
	deck, borrowed, err := Slides(runs)
	testkit.Must(t, err)
	text, err := deck.HTML()
	testkit.Must(t, err)
	return deck, string(text), borrowed
}

func slideTitled(t *testing.T, deck render.Deck, lesson, title string) render.Slide {
	t.Helper()
	i := slices.IndexFunc(deck.Slides, func(s render.Slide) bool { return strings.HasPrefix(s.Chapter, lesson) && s.Title == title })
	if i < 0 {
		t.Fatalf("%s has no slide %q", lesson, title)
	}
	return deck.Slides[i]
}

func TestTheCommittedRunFillsEverySlide(t *testing.T) {
	deck, page, borrowed := deckOf(t, SlideRuns{Bundled: summaryOf(t, fullRecord)})
	testkit.Equal(t, borrowed, nil)
	for _, gap := range []string{"To see this figure", "raw HTML omitted", "show:"} {
		if strings.Contains(page, gap) {
			t.Errorf("the deck says %q", gap)
		}
	}
	for _, slide := range deck.Slides {
		if slide.Notes == "" {
			t.Errorf("%s, %q has no notes", slide.Chapter, slide.Title)
		}
	}
	prove := slideTitled(t, deck, "Lesson 1 ", "Prove: exercise 1")
	testkit.Contains(t, prove.Answer[1].Code.Text, "func (r *Registry) Counter", "defer r.mu.Unlock()")
}

// runOf returns the committed run with only one experiment left in it.
func runOf(t *testing.T, experiment string) *lab.Summary {
	run := summaryOf(t, fullRecord)
	run.Experiments = slices.DeleteFunc(run.Experiments, func(e lab.Experiment) bool { return e.Name != experiment })
	return run
}

func TestSlidesShowTheGivenRunWhereItHasFigures(t *testing.T) {
	given := runOf(t, "singleton")
	given.Label = "front-left"
	given.Experiments[0].Overview().Idle.Rate = 0.987
	given.Experiments[0].Subject.Sources[0].Text += "// an older version\n"
	deck, page, borrowed := deckOf(t, SlideRuns{Given: given, Bundled: summaryOf(t, fullRecord)})

	testkit.Contains(t, page, "98.7%")
	testkit.Contains(t, slideTitled(t, deck, "Lesson 1 ", "Read: what load did").Footer, "Your run", "another version", "front-left")
	testkit.Contains(t, slideTitled(t, deck, "Lesson 2 ", "Read: what load did").Footer, "The run that comes with flakelab")
	if !slices.Contains(borrowed, "timing") || slices.Contains(borrowed, "singleton") {
		t.Errorf("borrowed %q", borrowed)
	}
}

func TestTextFromARecordStaysTextOnSlides(t *testing.T) {
	given := runOf(t, "quarantine")
	const text = hostileText + "**bold**"
	given.Label, given.Machine.OS, given.Experiments[0].Subject.Lesson = text, text, text
	given.Experiments[0].Subject.Columns[0] = text
	given.Experiments[0].Results[0].Rows[0].Values[0] = text
	_, page, _ := deckOf(t, SlideRuns{Given: given, Bundled: given})

	testkit.Equal(t, strings.Count(page, "<script"), 1)
	testkit.Contains(t, page, html.EscapeString("<script>alert(1)</script>"), "**bold**")
	if strings.Contains(page, "<img") || strings.ContainsAny(page, "\x1b\x00") {
		t.Error("a record has put markup or a control character on a slide")
	}
}

var pdfPage = regexp.MustCompile(`/Type\s*/Page\b`)

func TestSlidesInABrowser(t *testing.T) {
	t.Parallel()
	dir, remove, err := proc.TempDir()
	testkit.Must(t, err)
	defer remove()
	write := func(name, text string) { testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }

	full, old := summaryOf(t, fullRecord), summaryOf(t, smallRecord)
	old.Label = strings.Repeat("a long label ", 20)
	deck, page, _ := deckOf(t, SlideRuns{Bundled: full})
	_, pageOfOld, _ := deckOf(t, SlideRuns{Given: old, Bundled: full})
	crowded := render.Slide{Title: "Crowded", Body: []render.Piece{{Markdown: render.Markdown(strings.Repeat("A line.\n\n", 20))}}}
	faulty, err := render.Deck{Slides: []render.Slide{deck.Slides[0], deck.Slides[1], crowded}}.HTML()
	testkit.Must(t, err)

	harness := "<!doctype html><meta charset=utf-8><script>" + testkit.Read(t, "testdata/deck.js") + "</script><body>"
	for name, text := range map[string]string{"committed": page, "old": pageOfOld, "faulty": string(faulty)} {
		write(name+".html", text)
		harness += fmt.Sprintf(`<iframe width=1280 height=720 name=%s src="%[1]s.html#3"></iframe>`, name)
	}
	write("harness.html", harness)
	// The one fault is that of the deck that was made to have it.
	testkit.Equal(t, bodyOf(browse(t, dir, "harness.html", "--allow-file-access-from-files", "--dump-dom")),
		"faulty: slide 3 (Crowded): a p overflows")

	printed := filepath.Join(dir, "deck.pdf")
	browse(t, dir, "committed.html", "--print-to-pdf="+printed)
	pdf := []byte(testkit.Read(t, printed))
	testkit.Equal(t, len(pdfPage.FindAll(pdf, -1)), len(deck.Slides))
	testkit.Equal(t, bytes.Count(pdf, []byte("/MediaBox [0 0 960 540]")), len(deck.Slides))
}
