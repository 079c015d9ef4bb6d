package render

import (
	"go/scanner"
	"go/token"
	"html"
	"html/template"
	"strings"
)

// highlightGo marks the keywords, literals and comments of Go source, for the
// classes in highlight.css. The source need not be a whole file, nor valid.
func highlightGo(source string) template.HTML {
	// The scanner leaves carriage returns out of its tokens, which would shift them.
	source = Printable(strings.ReplaceAll(source, "\r", ""))
	file := token.NewFileSet().AddFile("", -1, len(source))
	var tokens scanner.Scanner
	tokens.Init(file, []byte(source), nil, scanner.ScanComments)

	var marked strings.Builder
	written := 0
	for {
		position, kind, text := tokens.Scan()
		if kind == token.EOF {
			break
		}
		class := classOf(kind)
		if class == "" {
			continue
		}
		start := file.Offset(position)
		marked.WriteString(html.EscapeString(source[written:start]))
		marked.WriteString(`<span class="` + class + `">` + html.EscapeString(text) + "</span>")
		written = start + len(text)
	}
	marked.WriteString(html.EscapeString(source[written:]))
	return template.HTML(marked.String())
}

func classOf(kind token.Token) string {
	switch {
	case kind == token.COMMENT:
		return "comment"
	case kind.IsKeyword():
		return "keyword"
	case kind.IsLiteral() && kind != token.IDENT:
		return "literal"
	default:
		return ""
	}
}
