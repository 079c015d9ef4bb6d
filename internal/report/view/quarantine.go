package view

import (
	"fmt"

	"github.com/flakelab/flakelab/internal/gate/quarantine"
	"github.com/flakelab/flakelab/internal/report/render"
)

// Quarantines lists each quarantine, and closes with a count.
func Quarantines(r *quarantine.Result) render.Document {
	expired := 0
	for _, e := range r.Quarantines {
		if e.Expired {
			expired++
		}
	}
	count := fmt.Sprintf("%d in quarantine, %d expired.", len(r.Quarantines)-expired, expired)
	if expired > 0 {
		count += " A test whose quarantine has expired counts again."
	}
	return QuarantineChange(r, count)
}

// QuarantineChange shows some quarantines above a sentence on what became of them.
func QuarantineChange(r *quarantine.Result, sentence string) render.Document {
	var d render.Document
	for _, e := range r.Quarantines {
		title, until := e.Test, e.Until
		if e.Expired {
			title += ": expired"
		} else if until == "" {
			until = "no last day"
		}
		d.Sections = append(d.Sections, render.Section{Title: title, Parts: []render.Part{{List: []render.Item{
			{Tag: "package", Text: e.Package, Verbatim: true}, {Tag: "where", Text: e.Where, Verbatim: true},
			{Tag: "reason", Text: e.Reason}, {Tag: "until", Text: until},
		}}}})
	}
	d.Sections = append(d.Sections, render.Section{Parts: []render.Part{{Text: sentence}}})
	return d
}
