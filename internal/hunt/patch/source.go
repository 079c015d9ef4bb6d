package patch

import (
	"cmp"
	"go/ast"
	"go/token"
	"os"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// sourceFile is one of the user's files, and what is added to it. Nothing is ever
// removed or printed anew, so the diff has only the lines that matter.
type sourceFile struct {
	path       string
	text       string
	syntax     *ast.File
	positions  *token.File
	insertions []insertion
	// imported has the name of each import that was added, by its path.
	imported map[string]string
}

type insertion struct {
	offset int
	text   string
}

func readSource(path string) (*sourceFile, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	fset := token.NewFileSet()
	syntax, err := gotest.ParseFile(fset, path, text)
	if err != nil {
		return nil, err
	}
	return &sourceFile{path: path, text: string(text), syntax: syntax, positions: fset.File(syntax.Package), imported: map[string]string{}}, nil
}

func (f *sourceFile) offset(pos token.Pos) int { return f.positions.Offset(pos) }

// line ignores //line directives, as delay points do.
func (f *sourceFile) line(pos token.Pos) int { return f.positions.PositionFor(pos, false).Line }

// around returns the text of a line before and after a position, without its ending.
func (f *sourceFile) around(pos token.Pos) (before, after string) {
	offset := f.offset(pos)
	before = f.text[strings.LastIndex(f.text[:offset], "\n")+1 : offset]
	after, _, _ = strings.Cut(f.text[offset:], "\n")
	return before, strings.TrimSuffix(after, "\r")
}

func (f *sourceFile) startsLine(pos token.Pos) bool {
	before, _ := f.around(pos)
	return strings.TrimSpace(before) == ""
}

// insert gives the text the line endings of the file.
func (f *sourceFile) insert(offset int, text string) {
	if first, _, _ := strings.Cut(f.text, "\n"); strings.HasSuffix(first, "\r") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	f.insertions = append(f.insertions, insertion{offset, text})
}

// insertAbove adds lines above the one that a position starts, indented as that is.
func (f *sourceFile) insertAbove(pos token.Pos, lines ...string) {
	indent, _ := f.around(pos)
	for _, line := range lines {
		f.insert(f.offset(pos)-len(indent), indent+line+"\n")
	}
}

// insertAfter adds a declaration after the one that ends at a position.
func (f *sourceFile) insertAfter(end token.Pos, gap, declaration string) {
	_, rest := f.around(end)
	if trimmed := strings.TrimSpace(rest); trimmed == "" || strings.HasPrefix(trimmed, "//") {
		f.insert(f.offset(end)+len(rest), gap+declaration)
	} else {
		f.insert(f.offset(end), "; "+declaration)
	}
}

// edited returns the new text, and for each of its lines the number of the old line
// that it is, or was added beside.
func (f *sourceFile) edited() (text []byte, oldLines []int) {
	slices.SortStableFunc(f.insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	copied, oldLine := 0, 1
	for _, in := range append(slices.Clip(f.insertions), insertion{offset: len(f.text)}) {
		kept := f.text[copied:in.offset]
		for range strings.Count(kept, "\n") {
			oldLines = append(oldLines, oldLine)
			oldLine++
		}
		for range strings.Count(in.text, "\n") {
			oldLines = append(oldLines, oldLine)
		}
		text, copied = append(text, kept+in.text...), in.offset
	}
	return text, append(oldLines, oldLine)
}
