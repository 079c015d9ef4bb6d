package render

import (
	"bytes"
	"embed"
	"html/template"
	"slices"
	"sync"
)

//go:embed *.html *.css
var pageFiles embed.FS

// PageStart is how every page begins. html/template drops comments, so the marker
// cannot be in the template.
const PageStart = "<!doctype html>\n" + Marker + "\n"

// Parsed on first use, since every worker process loads this package too.
var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"printable": Printable,
		"svg":       func(p Plot) template.HTML { return template.HTML(p.inlineSVG()) },
		"drawRuns":  Comparison.draw,
		"highlight": highlightGo,
	}).ParseFS(pageFiles, "*"))
})

// HTML renders a document as one page that needs no other file and no script.
func (d Document) HTML() ([]byte, error) {
	b := bytes.NewBufferString(PageStart)
	err := page().Execute(b, pageData{
		Document:      d,
		HasIndex:      d.hasPart(func(p Part) bool { return p.Table != nil && p.Table.Links != nil }),
		HasFacts:      d.hasPart(func(p Part) bool { return p.AsFacts }),
		HasGo:         d.hasPart(func(p Part) bool { return slices.ContainsFunc(p.Code, Code.IsGo) }),
		HasComparison: d.hasPart(func(p Part) bool { return p.Comparison != nil }),
	})
	return b.Bytes(), err
}

// pageData lets a page carry only the styles that it uses.
type pageData struct {
	Document
	HasIndex, HasFacts, HasGo, HasComparison bool
}

func (d Document) hasPart(isWanted func(Part) bool) bool {
	return slices.ContainsFunc(d.Sections, func(s Section) bool { return slices.ContainsFunc(s.Parts, isWanted) })
}
