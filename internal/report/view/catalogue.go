package view

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/experiments/spec"
	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
)

// Catalogue lists experiments.
func Catalogue(all []spec.Experiment) (d render.Document) {
	for _, e := range all {
		about := render.Part{Text: e.Question, List: []render.Item{
			{Tag: "layer", Text: string(e.Layer)}, {Tag: "recognise", Text: e.Recognise}, {Tag: "remedy", Text: e.Remedy},
		}}
		d.Sections = append(d.Sections, render.Section{Title: e.Name, Parts: []render.Part{about}})
	}
	return d
}

// Show gives an experiment's question and its code.
func Show(subject lab.Subject) render.Document {
	section := render.Section{Title: subject.Name, Parts: []render.Part{{Text: subject.Question}}}
	for _, code := range sources(subject) {
		code.Text = strings.ReplaceAll(code.Text, "\t", "    ")
		section.Add(render.Part{Code: []render.Code{code}})
	}
	return render.Document{Sections: []render.Section{section}}
}

var goPreamble = regexp.MustCompile(`\Apackage \w+\s+(import (\([^)]*\)|"[^"]*")\s+)?`)

// sources returns the variants, then what they share, without their imports.
func sources(subject lab.Subject) (code []render.Code) {
	rank := func(s lab.Source) int {
		n := len(spec.Variants)
		return (slices.Index(spec.Variants, spec.Variant(strings.TrimSuffix(s.Name, ".go"))) + n + 1) % (n + 1)
	}
	for _, s := range slices.SortedStableFunc(slices.Values(subject.Sources), func(a, b lab.Source) int { return rank(a) - rank(b) }) {
		code = append(code, render.Code{Caption: s.Name, Text: goPreamble.ReplaceAllString(s.Text, "")})
	}
	return code
}
