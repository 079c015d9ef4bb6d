package inject

import (
	"cmp"
	"go/ast"
	"go/token"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// sourceFile is a parsed file and the edits to it. Editing within lines, rather
// than printing the syntax tree again, is what keeps line numbers, directives and
// cgo preambles.
type sourceFile struct {
	syntax    *ast.File
	positions *token.File
	source    []byte
	edits     []edit
}

// edit replaces the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

func parse(name string) (*sourceFile, error) {
	source, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	fset := token.NewFileSet()
	syntax, err := gotest.ParseFile(fset, name, source)
	if err != nil {
		return nil, err
	}
	return &sourceFile{syntax: syntax, positions: fset.File(syntax.Package), source: source}, nil
}

func (f *sourceFile) insert(pos token.Pos, text string) { f.replace(pos, pos, text) }

func (f *sourceFile) replace(start, end token.Pos, text string) {
	f.edits = append(f.edits, edit{f.positions.Offset(start), f.positions.Offset(end), text})
}

func (f *sourceFile) edited() (text []byte) {
	slices.SortStableFunc(f.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	copied := 0
	for _, e := range f.edits {
		text = append(text, f.source[copied:e.start]...)
		text = append(text, e.text...)
		copied = e.end
	}
	return append(text, f.source[copied:]...)
}

func (f *sourceFile) line(pos token.Pos) int { return f.positions.PositionFor(pos, false).Line }

func (f *sourceFile) firstLine(stmt ast.Stmt) string {
	const limit = 200
	start, end := f.positions.Offset(stmt.Pos()), f.positions.Offset(stmt.End())
	line, _, _ := strings.Cut(string(f.source[start:min(end, start+limit)]), "\n")
	return strings.Join(strings.Fields(strings.ToValidUTF8(line, "")), " ")
}

// keepHookOutOfEmbeds is for a file in dir, where the hook's folder is added. It
// spells out each pattern, such as "*", that would embed that folder too.
func (f *sourceFile) keepHookOutOfEmbeds(dir string) {
	for _, group := range f.syntax.Comments {
		for _, comment := range group.List {
			patterns, isEmbed := strings.CutPrefix(comment.Text, "//go:embed ")
			if !isEmbed {
				continue
			}
			words := strings.Fields(patterns)
			spelt := make([]string, len(words))
			for i, word := range words {
				spelt[i] = withoutHook(word, dir)
			}
			if !slices.Equal(words, spelt) {
				f.replace(comment.Pos(), comment.End(), "//go:embed "+strings.Join(spelt, " "))
			}
		}
	}
}

func withoutHook(word, dir string) string {
	pattern, prefix := strings.Trim(word, "\"`"), ""
	if rest, all := strings.CutPrefix(pattern, "all:"); all {
		pattern, prefix = rest, "all:"
	}
	if matches, _ := path.Match(pattern, hookFolder); !matches {
		return word
	}
	var names []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if matches, _ := path.Match(pattern, entry.Name()); matches {
			names = append(names, strconv.Quote(prefix+entry.Name()))
		}
	}
	return strings.Join(names, " ")
}
