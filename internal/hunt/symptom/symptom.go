// Package symptom decides whether a failure here is the one that a log shows. Numbers,
// paths and lines may have changed since. Where two statements could have printed what the
// log has, the answer is only "perhaps".
package symptom

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/signature"
)

// Symptom is what a log shows of one failure.
type Symptom struct {
	// Kind is empty if the text has no known form, as after log.Fatal.
	Kind trial.Kind
	text string
	// modules has the paths of the user's, by which their frames are known.
	modules  []string
	messages []message
}

var (
	crashLine     = regexp.MustCompile(`(?m)^\s*((panic|fatal error): .*)`)
	hangLine      = regexp.MustCompile(`^(panic: test timed out|fatal error: all goroutines are asleep)`)
	statusLine    = regexp.MustCompile(`(?m)^\s*(--- (FAIL|PASS|SKIP)|=== [A-Z]+ |(FAIL|PASS|ok)(\s|$)|exit status \d|` + "```" + `).*`)
	trailingSpace = regexp.MustCompile(`(?m)[ \t\r]+$`)
)

func plain(text string) string {
	text = strings.ReplaceAll(text, "\u00a0", " ") // as a paste from a web page has
	return trailingSpace.ReplaceAllString(signature.TerminalEscape.ReplaceAllString(text, ""), "")
}

// Read reads what a failed test printed.
func Read(text string, modules []string) Symptom {
	s := Symptom{text: plain(text), modules: modules}
	s.messages = messagesIn(s.text)
	switch crash := crashIn(s.text); {
	case hangLine.MatchString(crash):
		s.Kind = trial.Hang
	case crash != "" && (s.messages == nil || signature.Frames(s.text) != nil): // or else a test only quotes one
		s.Kind = trial.Crash
	case signature.IsRace(s.text):
		s.Kind = trial.Race
	case s.messages != nil:
		s.Kind = trial.Assertion
	}
	return s
}

func crashIn(text string) string {
	if m := crashLine.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// ownLines returns those that are not go test's.
func (s Symptom) ownLines() []string {
	return strings.FieldsFunc(statusLine.ReplaceAllString(s.text, ""), func(r rune) bool { return r == '\n' })
}

// String says in one line what the log shows.
func (s Symptom) String() string {
	const longest = 200
	text := "no message"
	switch lines := s.ownLines(); {
	case s.Kind == trial.Hang || s.Kind == trial.Crash:
		text = crashIn(s.text)
	case s.Kind == trial.Race:
		text = "a data race"
		if races := s.racesIn(s.text); len(races) > 0 && len(races[0]) > 0 {
			text += " in " + races[0][0].Name()
		}
	case s.Kind == trial.Assertion:
		text = s.likeliestMessage().String()
	case len(lines) > 0:
		text = lines[len(lines)-1]
	}
	return strings.ToValidUTF8(strings.TrimSpace(text[:min(len(text), longest)]), "")
}

// Key is equal for logs of the same failure at the same lines.
func (s Symptom) Key() string {
	key := signature.WithoutValues(s.String())
	for _, m := range s.messages {
		key += m.place()
	}
	if s.Kind == trial.Crash || s.Kind == trial.Race {
		key += s.innermost(s.text).Function
	}
	return key
}

// Stacks returns the user's lines in its stacks, each with only the name of its file.
func (s Symptom) Stacks() (lines []trial.Line) {
	for _, f := range s.ownFrames(s.text) {
		lines = append(lines, trial.Line{Path: path.Base(f.Path), Number: f.Line})
	}
	slices.SortFunc(lines, func(a, b trial.Line) int { return cmp.Or(strings.Compare(a.Path, b.Path), a.Number-b.Number) })
	return slices.Compact(lines)
}

// Likeness says whether a failure is the one in a log.
type Likeness int

// The answers, from the weakest.
const (
	Different Likeness = iota
	Perhaps
	Same
)

func sameIf(isSame bool) Likeness {
	if isSame {
		return Same
	}
	return Different
}

// Compare leaves the names of the tests to the caller.
func (s Symptom) Compare(f trial.Failure) Likeness {
	switch {
	case s.Kind == "" && len(s.ownLines()) == 0: // the log says only that the test failed
		return Perhaps
	case f.Kind == trial.Assertion && strings.Contains(f.Text, "\nSummarizing "):
		return sameIf(s.matchesSpec(f))
	case s.Kind == "":
		return s.compareOutput(f)
	case s.Kind != f.Kind:
		return Different
	case s.Kind == trial.Assertion:
		return s.compareAssertion(f)
	case s.Kind == trial.Crash:
		return s.compareCrash(plain(f.Text))
	case s.Kind == trial.Race:
		return s.compareRace(plain(f.Text))
	default:
		return s.compareHang(f)
	}
}

// compareOutput is for an exit, a failed example, a check in TestMain, or a bug report.
func (s Symptom) compareOutput(f trial.Failure) Likeness {
	ours := Read(f.Text, s.modules)
	if isProse := !statusLine.MatchString(strings.ReplaceAll(s.text, "```", "")); isProse {
		if errors := messagesIn(plain(f.Excerpt)); errors != nil && len(wordsOf(errors[0].core)) > 0 && s.hasLineLike(errors[0].core) {
			return Same
		}
		return Perhaps
	}
	if ours.Kind != "" {
		return Different
	}
	// The last line with words is nearest to the end of the process.
	for _, line := range slices.Backward(ours.ownLines()) {
		if len(wordsOf(line)) > 0 {
			return sameIf(s.hasLineLike(line) && s.innermost(s.text).Name() == s.innermost(ours.text).Name())
		}
	}
	return Perhaps // a bare t.Fail, beside what others have printed
}

func (s Symptom) hasLineLike(wanted string) bool {
	words := wordsOf(wanted)
	return slices.ContainsFunc(s.ownLines(), func(line string) bool { return slices.Equal(wordsOf(line), words) })
}

// matchesSpec is for Ginkgo, whose specs all share one test.
func (s Symptom) matchesSpec(f trial.Failure) bool {
	lines := strings.Split(f.Excerpt, "\n")
	if len(lines) < 2 {
		return false
	}
	spec := strings.TrimSpace(lines[1])
	_, innermost, _ := strings.Cut(spec, "[It] ")
	return strings.Contains(s.text, cmp.Or(innermost, spec)) && s.hasLineLike(f.Message)
}
