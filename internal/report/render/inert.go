package render

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/flakelab/flakelab/internal/signature"
)

// directionControl matches the characters that can make a line read in another order.
var directionControl = regexp.MustCompile("[\u061C\u200E\u200F\u202A-\u202E\u2066-\u2069]")

// spellDirectionControls writes them as Go and JSON do.
func spellDirectionControls(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r) }) {
		return s // which is nearly always so, and much faster to find out
	}
	return directionControl.ReplaceAllStringFunc(s, func(control string) string { return fmt.Sprintf(`\u%04x`, []rune(control)[0]) })
}

// Printable removes what a terminal would obey rather than show.
func Printable(s string) string {
	if strings.Contains(s, "\x1b") { // or the text would be copied for nothing
		s = signature.TerminalEscape.ReplaceAllString(s, "")
	}
	return spellDirectionControls(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, s))
}

// A CI runner takes ::name:: for a command at the start of a line. It takes GitHub's ##[name],
// Azure's ##vso[name] and TeamCity's ##teamcity[name] for one anywhere.
var (
	leadingCommand = regexp.MustCompile(`(?m)^([\t\pZ]*):(:.*::)`)
	inlineCommand  = regexp.MustCompile(`##((?i:vso|teamcity)?)\[`)
)

// Inert is Printable for the log of a CI job. It breaks each command with a space.
func Inert(s string) string {
	if s = Printable(s); strings.Contains(s, "::") {
		s = leadingCommand.ReplaceAllString(s, "$1: $2")
	}
	return inlineCommand.ReplaceAllString(s, "##$1 [")
}
