package render

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

const (
	columns = 80
	gutter  = "  "
)

// WriteTerminal writes a document as uncoloured text of at most 80 columns.
// Only code and verbatim items can be wider.
func (d Document) WriteTerminal(w io.Writer) error {
	var paragraphs []string
	for _, section := range d.Sections {
		var body []string
		for _, part := range section.Parts {
			if !part.Detail {
				body = append(body, part.terminal()...)
			}
		}
		if len(body) > 0 && section.Title != "" {
			body[0] = wrap(section.Title, "") + strings.Repeat("═", min(columns, twwidth.Width(section.Title))) + "\n" + body[0]
		}
		paragraphs = append(paragraphs, body...)
	}
	_, err := io.WriteString(w, Inert(strings.Join(paragraphs, "\n")))
	return err
}

// TerminalLines counts the lines that WriteTerminal writes.
func (d Document) TerminalLines() int {
	var text strings.Builder
	_ = d.WriteTerminal(&text) // a Builder cannot fail
	return strings.Count(text.String(), "\n")
}

func (p Part) terminal() (paragraphs []string) {
	var b strings.Builder
	if p.Heading != "" {
		b.WriteString(wrap(p.Heading+":", ""))
	}
	b.WriteString(wrap(p.Text, ""))
	tagWidth := 0
	for _, item := range p.List {
		tagWidth = max(tagWidth, twwidth.Width(item.Tag))
	}
	for _, item := range p.List {
		lead := gutter + item.Tag + strings.Repeat(" ", tagWidth-twwidth.Width(item.Tag)) + gutter
		if tagWidth == 0 {
			lead = "- "
		}
		if item.Verbatim {
			b.WriteString(lead + strings.ReplaceAll(strings.TrimRight(item.Text, "\n"), "\n", "\n"+blank(lead)) + "\n")
		} else {
			b.WriteString(wrap(item.Text, lead))
		}
	}
	if p.Table != nil {
		b.WriteString(p.Table.terminal())
	}
	for _, code := range p.Code {
		b.WriteString(wrap(code.Caption, ""))
		b.WriteString(Quoted(code.Text))
	}
	if b.Len() == 0 {
		return nil
	}
	return []string{b.String()}
}

// Quoted puts a bar before each line of captured text, which sets it apart from our own.
func Quoted(text string) string {
	var b strings.Builder
	for line := range strings.Lines(strings.TrimRight(text, "\n")) {
		b.WriteString("  │ " + strings.TrimSuffix(line, "\n") + "\n")
	}
	return b.String()
}

func blank(lead string) string { return strings.Repeat(" ", twwidth.Width(lead)) }

// wrap starts the first line with lead and indents the others to match.
func wrap(text, lead string) string {
	var b strings.Builder
	line, words := lead, 0
	for word := range strings.FieldsSeq(text) {
		if words > 0 && twwidth.Width(line+" "+word) > columns {
			b.WriteString(line + "\n")
			line, words = blank(lead), 0
		}
		if words++; words > 1 {
			line += " "
		}
		line += word
	}
	if words > 0 {
		b.WriteString(line + "\n")
	}
	return b.String()
}

func (t *Table) terminal() string {
	align := tw.CellAlignment{PerColumn: make([]tw.Align, len(t.Header))}
	for i := range t.Header {
		align.PerColumn[i] = tw.AlignLeft
		if i >= t.Numeric {
			align.PerColumn[i] = tw.AlignRight
		}
	}
	var out bytes.Buffer
	table := tablewriter.NewTable(&out,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.Separators{BetweenColumns: tw.Off}},
		})),
		tablewriter.WithPadding(tw.Padding{Right: gutter, Overwrite: true}),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone), tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithHeaderAlignmentConfig(align), tablewriter.WithRowAlignmentConfig(align),
	)
	rows := t.fitted()
	table.Header(rows[0])
	_ = table.Bulk(rows[1:]) // strings into a buffer cannot fail
	_ = table.Render()
	var b strings.Builder
	for line := range strings.Lines(out.String()) {
		b.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return b.String()
}

// fitted returns the header and rows, with the widest columns folded until the
// table fits. Text columns give way first; the library would fold numbers too.
func (t *Table) fitted() [][]string {
	rows := append([][]string{t.Header}, t.Rows...)
	widths := make([]int, len(t.Header))
	total := len(gutter) * len(widths)
	for i := range widths {
		for _, row := range rows {
			for line := range strings.SplitSeq(row[i], "\n") {
				widths[i] = max(widths[i], twwidth.Width(line))
			}
		}
		total += widths[i]
	}
	for ; total > columns; total-- {
		candidates := widths
		if words := widths[:t.Numeric]; len(words) > 0 && slices.Max(words) > 14 {
			candidates = words
		}
		widths[slices.Index(candidates, slices.Max(candidates))]--
	}
	folded := make([][]string, len(rows))
	for r, row := range rows {
		for i, cell := range row {
			folded[r] = append(folded[r], Fold(Printable(cell), widths[i]))
		}
	}
	return folded
}

// Fold breaks lines wider than width: at a space where it can, and anywhere where it must.
func Fold(cell string, width int) string {
	var lines []string
	for paragraph := range strings.SplitSeq(cell, "\n") {
		line := ""
		for _, r := range paragraph {
			if line += string(r); twwidth.Width(line) > width {
				cut := strings.LastIndexByte(line, ' ')
				if cut <= 0 {
					cut = len(line) - len(string(r))
				}
				lines, line = append(lines, line[:cut]), strings.TrimLeft(line[cut:], " ")
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
