package gotest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Pattern is the value of -run or -skip: alternatives, each of which has one
// regular expression for each level of a test's name.
type Pattern struct{ alternatives [][]*regexp.Regexp }

// ParsePattern splits at "|" and "/" outside brackets, as package testing does.
func ParsePattern(text string) (Pattern, error) {
	var p Pattern
	var levels []*regexp.Regexp
	squares, rounds, start := 0, 0, 0
	for i := 0; i <= len(text) && text != ""; i++ {
		c := byte('|')
		if i < len(text) {
			c = text[i]
		}
		switch {
		case c == '\\' && i+1 < len(text):
			i++
		case c == '[':
			squares++
		case c == ']':
			squares = max(0, squares-1)
		case c == '(' && squares == 0:
			rounds++
		case c == ')' && squares == 0:
			rounds--
		case i == len(text) || (c == '/' || c == '|') && squares == 0 && rounds == 0:
			level, err := regexp.Compile(AsReported(text[start:i]))
			if err != nil {
				return p, fmt.Errorf("the test pattern %q: %w", text, err)
			}
			levels, start = append(levels, level), i+1
			if c == '|' {
				p.alternatives, levels = append(p.alternatives, levels), nil
			}
		}
	}
	return p, nil
}

// AsReported spells the name of a subtest as package testing does: white space becomes
// an underscore, and what cannot be printed an escape. It treats patterns alike.
func AsReported(name string) string {
	var reported strings.Builder
	for _, r := range name {
		switch {
		case unicode.IsSpace(r):
			reported.WriteByte('_')
		case !strconv.IsPrint(r):
			reported.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		default:
			reported.WriteRune(r)
		}
	}
	return reported.String()
}

// Runs reports whether the pattern, as -run, starts a test or a subtest.
func (p Pattern) Runs(test string) bool { return p.alternatives == nil || p.first(test) != nil }

// Skips reports whether the pattern, as -skip, drops all of a test or a subtest.
func (p Pattern) Skips(test string) bool {
	levels := p.first(test)
	return levels != nil && len(levels) <= 1+strings.Count(test, "/")
}

// first returns the alternative that decides about a test, if any does.
func (p Pattern) first(test string) []*regexp.Regexp {
	names := strings.Split(test, "/")
	for _, levels := range p.alternatives {
		if matchAsFarAsBothGo(levels, names) {
			return levels
		}
	}
	return nil
}

func matchAsFarAsBothGo(levels []*regexp.Regexp, names []string) bool {
	depth := min(len(names), len(levels))
	return slices.EqualFunc(levels[:depth], names[:depth], (*regexp.Regexp).MatchString)
}

// Exactly returns a -run pattern for one test or subtest, by its full name.
func Exactly(name string) string {
	levels := strings.Split(name, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

// Only returns a -run pattern for exactly the given top-level tests. Of their
// subtests it runs those that p would.
func (p Pattern) Only(tests ...string) string {
	var whole, partial []string
	for _, test := range tests {
		name := regexp.QuoteMeta(test)
		if len(p.first(test)) < 2 {
			whole = append(whole, name)
			continue
		}
		for _, levels := range p.alternatives {
			if levels[0].MatchString(test) {
				alternative := "^" + name + "$"
				for _, level := range levels[1:] {
					alternative += "/" + level.String()
				}
				partial = append(partial, alternative)
			}
		}
	}
	if len(whole) == 1 {
		partial = append(partial, "^"+whole[0]+"$")
	} else if whole != nil || partial == nil {
		partial = append(partial, "^("+strings.Join(whole, "|")+")$")
	}
	return strings.Join(partial, "|")
}
