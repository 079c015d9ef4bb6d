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
	// isBeside is set if it is in the same declaration as the call that has failed here.
	isBeside bool
	// family is equal for calls that print alike, such as t.Errorf and t.Fatal.
	family string
	// words has those of its literal arguments, without the verbs of a format.
	words []string
}

var formatVerb = regexp.MustCompile(`%[-+# 0-9.*\[\]]*[a-zA-Z%]`)

// source holds the calls of a file, each before those in its arguments.
type source []call

func sourceAround(at trial.Line) (calls source) {
	files := token.NewFileSet()
	file, err := gotest.ParseFile(files, at.Path, nil)
	if err != nil {
		return nil
	}
	lineOf := func(pos token.Pos) int { return files.PositionFor(pos, false).Line }
	for _, decl := range file.Decls {
		isBeside := lineOf(decl.Pos()) <= at.Number && at.Number <= lineOf(decl.End())
		for node := range ast.Preorder(decl) {
			// One without arguments, such as err.Error(), prints nothing.
			if c, isCall := node.(*ast.CallExpr); isCall && len(c.Args) > 0 {
				calls = append(calls, call{lineOf(c.Lparen), isBeside, familyOf(c.Fun), literalWords(c.Args)})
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

// isTelling reports whether a message has words of the call's own, which a call without
// any, such as t.Fatal(err), would hardly print.
func (c call) isTelling(m message) bool {
	const least = 2
	return c.fit(m.text) > 0 && len(lettersIn(strings.Join(c.words, " "))) >= least
}

func (c call) printsLike(other call) bool {
	return strings.HasPrefix(c.family, other.family) || strings.HasPrefix(other.family, c.family)
}

// couldPrint is for a message whose line has changed. The call at a line has printed it if
// no other like it could. Of several that could, the nearest perhaps has.
func (calls source) couldPrint(line int, m message) Likeness {
	i := slices.IndexFunc(calls, func(c call) bool { return c.line == line })
	if i < 0 {
		return Perhaps
	}
	distance := func(c call) int { return max(c.line-m.at.Number, m.at.Number-c.line) }
	ours, likeness := calls[i], Same
	for _, other := range calls {
		isRival := other.line != line && (other.isBeside || distance(other) == 0) && other.family != "" && other.printsLike(ours)
		switch fit := other.fit(m.text); {
		case !isRival || fit < 0 || ours.isTelling(m) && fit < ours.fit(m.text):
		case distance(other) < distance(ours):
			return Different
		default:
			likeness = Perhaps
		}
	}
	return likeness
}

// reportsError reports whether the function that has failed here has a t.Error or a t.Fatal
// with the words of a message, or one that could print it at its line.
func (calls source) reportsError(m message) bool {
	return slices.ContainsFunc(calls, func(c call) bool {
		return c.isBeside && c.family == reportsFailure && (c.isTelling(m) || c.line == m.at.Number && c.fit(m.text) >= 0)
	})
}
