package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

// ellipsis, on a line of its own, stands for any number of printed lines.
const ellipsis = "..."

// variations are what may differ between two runs of a command, each with what replaces it.
var variations = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`\b[0-9a-f]{7,}\b`), "0"},                            // a hash
	{regexp.MustCompile(`(\d+([.,]\d+)*(e[-+]\d+)?([nµm]?s|[mh%])?)+`), "0"}, // a number or a duration
	{regexp.MustCompile(`0\s+(s|minutes)\b`), "0"},                           // a unit that stands apart
	{regexp.MustCompile(`(0\s+[a-z]+)s\b`), "$1"},                            // "1 run", "2 runs"
	{regexp.MustCompile(`([─═])[─═]+`), "$1"},                                // a rule as wide as a table
}

// A word is text between spaces, after the variations have been replaced.
type word struct {
	text                 string
	startsLine, endsLine bool
}

func wordsOf(text string) (words []word) {
	for _, v := range variations {
		text = v.pattern.ReplaceAllString(text, v.replacement)
	}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		for i, field := range fields {
			words = append(words, word{text: field, startsLine: i == 0, endsLine: i == len(fields)-1})
		}
	}
	return words
}

// compareOutput returns an error unless the lines that a page shows are what was printed.
// Figures may differ, and with them the spacing and the places where lines wrap.
func compareOutput(shown []string, printed string) error {
	passages := splitAtEllipses(shown)
	if strings.TrimSpace(strings.Join(passages, "")) == "" {
		return errors.New("the block shows nothing to compare")
	}
	rest := wordsOf(printed)
	for i, passage := range passages {
		want, isFirst, isLast := wordsOf(passage), i == 0, i == len(passages)-1
		starts := findPassage(want, rest)
		switch {
		case len(want) == 0:
			continue
		case len(starts) == 0:
			return fmt.Errorf("these lines were not printed, or not in this place:\n%s", passage)
		case isFirst && starts[0] > 0:
			return fmt.Errorf("more was printed before these lines; mark that with %q:\n%s", ellipsis, passage)
		case isLast && !endsWith(rest, want, isFirst):
			return fmt.Errorf("more was printed after these lines; mark that with %q:\n%s", ellipsis, passage)
		}
		rest = rest[starts[0]+len(want):]
	}
	return nil
}

// endsWith reports whether the printed words end with a passage. One that is also the first must be all of them.
func endsWith(printed, passage []word, isFirst bool) bool {
	start := len(printed) - len(passage)
	return slices.Contains(findPassage(passage, printed), start) && (!isFirst || start == 0)
}

func splitAtEllipses(lines []string) []string {
	passages := []string{""}
	for _, line := range lines {
		if strings.TrimSpace(line) == ellipsis {
			passages = append(passages, "")
		} else {
			passages[len(passages)-1] += line + "\n"
		}
	}
	return passages
}

// findPassage returns each place at which whole printed lines have the words of a passage.
func findPassage(passage, printed []word) (starts []int) {
	sameText := func(a, b word) bool { return a.text == b.text }
	for start := 0; len(passage) > 0 && start+len(passage) <= len(printed); start++ {
		candidate := printed[start : start+len(passage)]
		if candidate[0].startsLine && candidate[len(candidate)-1].endsLine && slices.EqualFunc(candidate, passage, sameText) {
			starts = append(starts, start)
		}
	}
	return starts
}

func TestDocsMayDifferInFigures(t *testing.T) {
	for _, c := range []struct{ name, shown, printed string }{
		{"numbers", "1,302/5000 26.0% 0–3.1% p=0.2", "0/1 0% 0.46–97.5% p=1e-05"},
		{"durations", "after 50µs, in 1.6 s", "after 1m2.5s, in 3 minutes"},
		{"hashes and dates", "a-1abd9884776a.json 2027-03-01", "a-ffe0c1d2e3f4.json 2031-12-31"},
		{"plurals", "20 runs of 2 tests", "1 run of 1 test"},
		{"spacing and rules", "a     1\n───────", "a  1000\n\n─────────\n"},
		{"wrapping", "failed 9 of\n  10 runs", "failed 999\n  of 1000\n  runs"},
		{"skipped lines", "...\nb\n  ...\nd\n...", "a\nb\nc\nc\nd\ne"},
		{"no skipped line", "...\na\n...\nb\n...", "a\nb"},
		{"a last line that also comes earlier", "a\n...\nb", "a\nb\nc\nb"},
	} {
		if err := compareOutput(strings.Split(c.shown, "\n"), c.printed); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}

func TestDocsMayDifferInNothingElse(t *testing.T) {
	for _, c := range []struct{ shown, printed, want string }{
		{"TestA: proven", "TestA: failing", "were not printed"},
		{"failed 3 runs", "failed no runs", "were not printed"},
		{"3 seconds", "3 stalls", "were not printed"},
		{"the runs", "the run", "were not printed"},
		{"a", "", "were not printed"},
		{"...\nreproduced", "not reproduced", "were not printed"},
		{"reproduced\n...", "reproduced once", "were not printed"},
		{"...\nb\n...\na\n...", "a\nb", "not in this place"},
		{"a\n...\na", "a", "not in this place"},
		{"a\nc", "a\nb\nc", "were not printed"},
		{"b", "a\nb", "more was printed before"},
		{"a", "a\nb", "more was printed after"},
		{"a", "a\na", "more was printed after"},
		{"...\nb", "a\nb\nc", "more was printed after"},
		{"...", "a", "shows nothing"},
	} {
		err := compareOutput(strings.Split(c.shown, "\n"), c.printed)
		testkit.Contains(t, fmt.Sprintf("%q against %q: %v", c.shown, c.printed, err), c.want)
	}
}
