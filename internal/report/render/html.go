package render

import (
	"bytes"
	"embed"
	"html/template"
	"sync"
)

//go:embed page.html page.css
var pageFiles embed.FS

// Parsed on first use, since every worker process loads this package too.
var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"printable": Printable,
		"svg":       func(p Plot) template.HTML { return template.HTML(p.inlineSVG()) },
	}).ParseFS(pageFiles, "*"))
})

// HTML renders a document as one page that needs no other file and no script.
func (d Document) HTML() ([]byte, error) {
	// html/template drops comments, so the marker is written here.
	b := bytes.NewBufferString("<!doctype html>\n" + Marker + "\n")
	err := page().Execute(b, d)
	return b.Bytes(), err
}
