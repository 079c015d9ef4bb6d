package render

import (
	"fmt"
	"regexp"
	"strings"
)

// Marker is how a file shows that flakelab wrote it, and may write it again.
const Marker = "<!-- written by flakelab -->"

// markup matches what could start a link, a mention, a tag or emphasis.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&#~!@$]|://|www\\.")

func escapeMarkdown(s string) string {
	return markup.ReplaceAllStringFunc(strings.Join(strings.Fields(Printable(s)), " "), func(match string) string {
		last := len(match) - 1
		return match[:last] + `\` + match[last:]
	})
}

func fenced(language, code string) string {
	code = strings.TrimRight(Printable(code), "\n")
	fence := "```"
	for strings.Contains(code, fence) {
		fence += fence
	}
	return fence + language + "\n" + code + "\n" + fence + "\n\n"
}

// Markdown renders a document that refers to its plots by their files.
func (d Document) Markdown() []byte {
	b := fmt.Appendf(nil, "%s\n# %s\n\n", Marker, escapeMarkdown(d.Title))
	for _, section := range d.Sections {
		if section.Title != "" {
			b = fmt.Appendf(b, "## %s\n\n", escapeMarkdown(section.Title))
		}
		for _, part := range section.Parts {
			if !part.TerminalOnly {
				b = part.appendMarkdown(b)
			}
		}
	}
	return b[:len(b)-1]
}

func (p Part) appendMarkdown(b []byte) []byte {
	if p.Heading != "" {
		b = fmt.Appendf(b, "### %s\n\n", escapeMarkdown(p.Heading))
	}
	if p.Text != "" {
		b = fmt.Appendf(b, "%s\n\n", escapeMarkdown(p.Text))
	}
	for i, item := range p.List {
		b = append(b, "- "...)
		if item.Tag != "" {
			b = fmt.Appendf(b, "**%s** ", escapeMarkdown(item.Tag))
		}
		b = fmt.Appendf(b, "%s\n", escapeMarkdown(item.Text))
		if i == len(p.List)-1 {
			b = append(b, '\n')
		}
	}
	if !p.PlotsBeside {
		b = p.appendPlots(b)
	}
	if t := p.Table; t != nil {
		for r, row := range append([][]string{t.Header}, t.Rows...) {
			for _, cell := range row {
				b = fmt.Appendf(b, "| %s ", escapeMarkdown(cell))
			}
			b = append(b, "|\n"...)
			if r == 0 {
				b = fmt.Appendf(b, "%s%s|\n", strings.Repeat("|:--", t.Numeric), strings.Repeat("|--:", len(row)-t.Numeric))
			}
		}
		b = append(b, '\n')
	}
	if p.PlotsBeside {
		b = p.appendPlots(b)
	}
	for _, code := range p.Code {
		language := "text"
		if code.IsGo() {
			language = "go"
		}
		if code.Caption != "" {
			b = fmt.Appendf(b, "%s\n\n", escapeMarkdown(code.Caption))
		}
		b = append(b, fenced(language, code.Text)...)
	}
	return b
}

func (p Part) appendPlots(b []byte) []byte {
	for _, plot := range p.Plots {
		b = fmt.Appendf(b, "![%s](%s)\n\n", escapeMarkdown(plot.Title), plot.File())
	}
	return b
}
