package workshop

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const answerStart = "> **Answer.**"

// Slide is one section of a lesson, divided between the screen and the speaker.
type Slide struct {
	Title string
	// Answer is shown after Body, once the class has had its say.
	Body, Answer []Block
	// Notes is Markdown.
	Notes string
}

// Block is one thing on a slide. Either Text or Show is set.
type Block struct {
	// Text is code if Language is set, and otherwise Markdown.
	Text, Language string
	// Show names something that is not in the lesson's text: "plot", "singleton-rates".
	Show []string
}

// Slides cuts a lesson up. Each heading starts a slide, and what follows it goes:
//
//	on the slide    quotations, lists, tables, commands, their output, and code
//	in the notes    paragraphs, and blocks marked "plain", such as a picture in text
//	in the answer   what would be on the slide, from "> **Answer.**" on
//
// Two kinds of comment add what a learner who reads alone does not see:
//
//	<!-- show: WORDS -->   real code or a measurement, on the slide
//	<!-- note: TEXT -->    advice for the speaker
func (l Lesson) Slides() (slides []Slide) {
	source := []byte(l.source)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	for node := document.FirstChild(); node != nil; node = node.NextSibling() {
		if heading, ok := node.(*ast.Heading); ok {
			slides = append(slides, Slide{Title: string(heading.Lines().Value(source))})
		} else {
			slides[len(slides)-1].take(node, source)
		}
	}
	return slides
}

func (s *Slide) take(node ast.Node, source []byte) {
	end := len(source)
	if next := node.NextSibling(); next != nil {
		end = next.Pos()
	}
	markdown := strings.TrimSpace(string(source[node.Pos():end]))

	switch node := node.(type) {
	case *ast.Paragraph:
		s.addNote(markdown)
	case *ast.FencedCodeBlock:
		if language := string(node.Language(source)); language == "plain" {
			s.addNote(markdown)
		} else {
			s.add(Block{Text: string(node.Lines().Value(source)), Language: language})
		}
	case *ast.HTMLBlock:
		inside := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(markdown, "<!--"), "-->"))
		if words, ok := strings.CutPrefix(inside, "show:"); ok {
			s.add(Block{Show: strings.Fields(words)})
		} else if advice, ok := strings.CutPrefix(inside, "note:"); ok {
			s.addNote("**In class.**" + advice)
		}
	default:
		s.add(Block{Text: markdown})
	}
}

func (s *Slide) addNote(markdown string) { s.Notes += markdown + "\n\n" }

func (s *Slide) add(b Block) {
	if s.Answer != nil || strings.HasPrefix(b.Text, answerStart) {
		s.Answer = append(s.Answer, b)
	} else {
		s.Body = append(s.Body, b)
	}
}
