package symptom

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// call is one in today's source.
type call struct {
	line int
	// family is equal for calls that print alike, such as t.Errorf and t.Fatal.
	family string
	// words has those of its literal arguments, without the verbs of a format.
	words []string
}

var formatVerb = regexp.MustCompile(`%[-+# 0-9.*\[\]]*[a-zA-Z%]`)

// function holds the calls of a declaration, each before those in its arguments.
type function []call

func functionAt(at trial.Line) (calls function) {
	files := token.NewFileSet()
	file, err := gotest.ParseFile(files, at.Path, nil)
	if err != nil {
		return nil
	}
	lineOf := func(pos token.Pos) int { return files.PositionFor(pos, false).Line }
	for _, decl := range file.Decls {
		if at.Number < lineOf(decl.Pos()) || at.Number > lineOf(decl.End()) {
			continue
		}
		for node := range ast.Preorder(decl) {
			// One without arguments, such as err.Error(), prints nothing.
			if c, isCall := node.(*ast.CallExpr); isCall && len(c.Args) > 0 {
				calls = append(calls, call{lineOf(c.Lparen), familyOf(c.Fun), literalWords(c.Args)})
			}
		}
	}
	return calls
}

const reportsFailure = "Error"

func familyOf(function ast.Expr) string {
	if selector, isSelector := function.(*ast.SelectorExpr); isSelector {
		function = selector.Sel
	}
	name, isName := function.(*ast.Ident)
	if !isName {
		return ""
	}
	return strings.Replace(strings.TrimSuffix(name.Name, "f"), "Fatal", reportsFailure, 1)
}

func literalWords(args []ast.Expr) (words []string) {
	for _, arg := range args {
		if literal, isLiteral := arg.(*ast.BasicLit); isLiteral {
			text, err := strconv.Unquote(literal.Value)
			if err != nil {
				text = literal.Value // a number
			}
			words = append(words, tokensIn(formatVerb.ReplaceAllString(text, " "))...)
		}
	}
	return words
}

func tokensIn(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// fit counts the words of a call, if a message has them all. Otherwise it is -1.
func (c call) fit(message string) int {
	printed := tokensIn(message)
	for _, word := range c.words {
		// A word can run into the value that follows it, as in "%dms".
		isPrinted := func(token string) bool {
			return token == word || !unicode.IsDigit(rune(word[0])) && len(word) > 1 && strings.Contains(token, word)
		}
		if !slices.ContainsFunc(printed, isPrinted) {
			return -1
		}
	}
	return len(c.words)
}

// couldPrint is for a message whose line has changed. The call at a line has printed it if
// no other like it could. Of several that could, the nearest perhaps has.
func (f function) couldPrint(line int, m message) Likeness {
	i := slices.IndexFunc(f, func(c call) bool { return c.line == line })
	if i < 0 {
		return Perhaps
	}
	distance := func(c call) int { return max(c.line-m.at.Number, m.at.Number-c.line) }
	ours, likeness := f[i], Same
	for _, other := range f {
		switch fit := other.fit(m.text); {
		case other.family != ours.family || other.line == line || fit < max(ours.fit(m.text), 0):
		case distance(other) < distance(ours):
			return Different
		default:
			likeness = Perhaps
		}
	}
	return likeness
}

// reportsError reports whether it has a t.Error or a t.Fatal with the words of a message,
// or one without words at its line.
func (f function) reportsError(m message) bool {
	return slices.ContainsFunc(f, func(c call) bool {
		const tellingWords = 2
		return c.family == reportsFailure && (c.fit(m.text) >= tellingWords || c.line == m.at.Number && c.fit(m.text) >= 0)
	})
}
