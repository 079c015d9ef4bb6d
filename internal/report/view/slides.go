package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/workshop"
)

// SlideRuns holds the runs that a deck takes its figures from.
type SlideRuns struct {
	// Given is the user's, and may be nil. Bundled stands in where it lacks a figure.
	Given, Bundled *lab.Summary
}

// Slides makes a deck of the lessons. It also names the experiments for which the
// bundled run had to stand in for the given one.
func Slides(runs SlideRuns) (deck render.Deck, borrowed []string, err error) {
	deck = render.Deck{Title: "Why tests flake", Slides: []render.Slide{titleSlide(), {}}}
	var contents strings.Builder
	for _, lesson := range workshop.Lessons() {
		number := workshop.ShortNumber(lesson.Name)
		fmt.Fprintf(&contents, "%s. [%s](#%d)\n", number, lesson.Title, len(deck.Slides)+1)
		for i, section := range lesson.Slides() {
			run := runs.choose(section)
			slide, err := lessonSlide(section, run)
			if err != nil {
				return deck, nil, fmt.Errorf("lesson %s, %q: %w", lesson.Name, section.Title, err)
			}
			slide.Chapter, slide.IsCover = "Lesson "+number, i == 0
			if !slide.IsCover {
				slide.Chapter += " · " + lesson.Title
			}
			if experiment, isMeasured := measuredOn(run, section); isMeasured {
				slide.Footer = runs.credit(run, experiment)
				if runs.Given != nil && run != runs.Given && !slices.Contains(borrowed, experiment.Name) {
					borrowed = append(borrowed, experiment.Name)
				}
			}
			deck.Slides = append(deck.Slides, slide)
		}
	}
	deck.Slides[1] = contentsSlide(contents.String())
	deck.Slides = append(deck.Slides, runs.overviewSlides()...)
	return deck, borrowed, nil
}

func titleSlide() render.Slide {
	return render.Slide{
		Chapter: "A flakelab workshop", Title: "Why tests flake", IsCover: true,
		Body:   []render.Piece{{Markdown: "Watch a test fail, find out why, fix it, and prove the fix."}},
		Footer: "Keys: → or space goes on · ← goes back · Home and End · N shows the notes · F fills the screen",
		Notes: "Ask who has rerun a red build this month without reading it.\n\n" +
			"On a slide with a question, the first press of → reveals the answer, and the second goes on. " +
			"The notes hold the rest of each lesson's text. To have them on paper, print while they are showing.",
	}
}

func contentsSlide(list string) render.Slide {
	return render.Slide{
		Title: "The lessons", IsContents: true, Body: []render.Piece{{Markdown: render.Markdown(list)}},
		Notes: "Each title is a link. Most lessons have the same steps: predict, run, read, fix and prove. " +
			"Learners need a class folder, which `flakelab workshop init class` makes.",
	}
}

func lessonSlide(section workshop.Slide, run *lab.Summary) (slide render.Slide, err error) {
	slide = render.Slide{Title: section.Title, Notes: render.Markdown(section.Notes)}
	if slide.Body, err = pieces(section.Body, run); err != nil {
		return slide, err
	}
	slide.Answer, err = pieces(section.Answer, run)
	return slide, err
}

func pieces(blocks []workshop.Block, run *lab.Summary) (all []render.Piece, err error) {
	for _, block := range blocks {
		var piece render.Piece
		switch {
		case block.Show != nil:
			piece, err = shownPiece(block.Show[0], block.Show[1:], run)
		case block.Language != "":
			piece.Code = &render.Listing{Language: block.Language, Text: block.Text}
		default:
			piece.Markdown = render.Markdown(block.Text)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, piece)
	}
	return all, nil
}

// shownPiece makes what a lesson asks for with <!-- show: KIND ARGUMENTS -->.
func shownPiece(kind string, arguments []string, run *lab.Summary) (render.Piece, error) {
	switch {
	case len(arguments) == 0:
		return render.Piece{}, fmt.Errorf("%q lacks an argument", kind)
	case kind == "code":
		return codePiece(arguments[0], arguments[1:])
	case kind == "solution":
		return solutionPiece(arguments[0], arguments[1:])
	case kind == "intervals":
		return intervalsPiece(arguments)
	case figures[kind] == nil:
		return render.Piece{}, fmt.Errorf("%q is nothing that a slide can show", kind)
	}
	if piece, found := figureOf(run, kind, arguments[0]); found {
		return piece, nil
	}
	return render.Piece{Text: fmt.Sprintf("To see this figure, make the slides from a run of %s.", arguments[0])}, nil
}
