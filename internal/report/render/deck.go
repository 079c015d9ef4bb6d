package render

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
)

// DeckStart is how every deck begins. It differs from PageStart, so that a page
// and a deck never replace each other.
const DeckStart = "<!doctype html>\n<!-- slides written by flakelab -->\n"

var (
	//go:embed deck/deck.html deck/deck.css highlight.css
	deckFiles embed.FS
	//go:embed deck/deck.js
	deckScript string
)

// Deck is a set of slides.
type Deck struct {
	Title  string
	Slides []Slide
}

// Markdown is text from flakelab's own lessons. What comes from a user or a record
// must never be converted to it.
type Markdown string

// Slide is one screen.
type Slide struct {
	// Chapter stands above the title, and Footer says where the figures are from.
	Chapter, Title, Footer string
	// IsCover is set on a slide that opens a chapter, and IsContents on the list of them.
	IsCover, IsContents bool
	// Answer is hidden until the speaker asks for it.
	Body, Answer []Piece
	Notes        Markdown
}

// Piece is one thing on a slide. One of its fields is set.
type Piece struct {
	Markdown Markdown
	Text     string
	Code     *Listing
	Table    *Table
	// A plot stands beside the other pieces, and is never hidden.
	Plot *Plot
}

// Listing is code on a slide. Its language is "go", "sh" or "text".
type Listing struct{ Caption, Language, Text string }

// Plots returns the plots among the slide's pieces.
func (s Slide) Plots() (plots []*Plot) {
	for _, piece := range slices.Concat(s.Body, s.Answer) {
		if piece.Plot != nil {
			plots = append(plots, piece.Plot)
		}
	}
	return plots
}

// HTML renders a deck as one page that needs no other file.
func (d Deck) HTML() ([]byte, error) {
	converter := goldmark.New(goldmark.WithExtensions(extension.Table))
	layout, err := template.New("deck.html").Funcs(template.FuncMap{
		"printable": Printable,
		"highlight": highlightGo,
		"svg":       func(p *Plot) template.HTML { return template.HTML(Printable(p.inlineSVG())) },
		"number":    func(index int) int { return index + 1 },
		"markdown": func(m Markdown) (template.HTML, error) {
			var converted strings.Builder
			err := converter.Convert([]byte(m), &converted)
			return template.HTML(converted.String()), err
		},
	}).ParseFS(deckFiles, "deck/*", "*.css")
	if err != nil {
		return nil, err
	}
	// The page's policy allows the one script that has this digest.
	digest := sha256.Sum256([]byte(deckScript))
	page := bytes.NewBufferString(DeckStart)
	err = layout.Execute(page, struct {
		Deck
		Script       template.JS
		ScriptDigest string
	}{d, template.JS(deckScript), base64.StdEncoding.EncodeToString(digest[:])})
	return page.Bytes(), err
}
