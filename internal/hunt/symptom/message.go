package symptom

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/signature"
)

// message is what one call of t.Error or t.Log printed.
type message struct {
	at trial.Line // with only the name of the file
	// text is all of it, and core the part that says what went wrong.
	text, core string
	// isError is set if its form shows that it was not merely logged.
	isError bool
}

var (
	// Go 1.14 puts the test's name in front, and testify before 1.2 has only its own trace.
	messageStart = regexp.MustCompile(`^\s*(?:(?:Test\S+: )?(\S+\.go):(\d+):(?: |$)|(Error Trace:)\s+(\S+\.go):(\d+))`)
	testifyError = regexp.MustCompile(`(?s)\sError:\s+(.*?)(\n\s*(Diff|Test|Messages):|$)`)
	testifyWords = regexp.MustCompile(`\sMessages:\s+(.*)`)
	escaped      = regexp.MustCompile(`\\["\\]`)
)

func messagesIn(text string) (messages []message) {
	const longest = 16 << 10
	var open *message
	for line := range strings.Lines(text) {
		m := messageStart.FindStringSubmatch(line)
		isOwnTrace := m != nil && m[3] != "" && open != nil && !strings.Contains(open.text, m[3])
		switch {
		case m != nil && !isOwnTrace:
			number, _ := strconv.Atoi(m[2] + m[5])
			file := path.Base(strings.ReplaceAll(m[1]+m[4], `\`, "/"))
			messages = append(messages, message{at: trial.Line{Path: file, Number: number}, text: m[3] + line[len(m[0]):]})
			open = &messages[len(messages)-1]
		case statusLine.MatchString(line):
			open = nil
		case open != nil && len(open.text) < longest:
			open.text += line
		}
	}
	for i := range messages {
		messages[i].findCore()
	}
	return messages
}

func (m *message) findCore() {
	if found := testifyError.FindStringSubmatch(m.text); found != nil && strings.Contains(m.text, "Error Trace:") {
		m.core, _, _ = strings.Cut(found[1], "\n\n")
		if words := testifyWords.FindStringSubmatch(m.text); words != nil {
			m.core += "\n" + words[1]
		}
		m.isError = true
		return
	}
	m.core, _, _ = strings.Cut(strings.TrimSpace(m.text), "\n")
}

func (m message) place() string { return fmt.Sprintf("%s:%d", m.at.Path, m.at.Number) }

func (m message) String() string { return m.place() + ": " + strings.Join(strings.Fields(m.core), " ") }

// wordsOf leaves out the values in a text. The order of the rest does not count, since
// that is what a loop over a map changes.
func wordsOf(text string) []string {
	const most = 40
	words := lettersIn(signature.WithoutValues(escaped.ReplaceAllString(text, "")))
	return slices.Sorted(slices.Values(words[:min(len(words), most)]))
}

func lettersIn(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
}

// likeliestMessage is the first that is surely an error, or else the last.
func (s Symptom) likeliestMessage() message {
	if i := slices.IndexFunc(s.messages, func(m message) bool { return m.isError }); i >= 0 {
		return s.messages[i]
	}
	return s.messages[len(s.messages)-1]
}

// isLike is for a message of the log, which whoever pasted it may have broken into lines.
func (m message) isLike(ours message) bool {
	const mostLines = 6
	wanted := wordsOf(ours.core)
	if m.at.Path != ours.at.Path || m.isError {
		return m.at.Path == ours.at.Path && slices.Equal(wordsOf(m.core), wanted)
	}
	lines := strings.SplitN(strings.TrimSpace(m.text), "\n", mostLines+1)
	for i := range min(len(lines), mostLines) {
		if slices.Equal(wordsOf(strings.Join(lines[:i+1], " ")), wanted) {
			return true
		}
	}
	return false
}

// compareAssertion wants our first error in the log, and no error before it there that we
// do not have. That one would be the failure, and ours only what can follow from it.
func (s Symptom) compareAssertion(f trial.Failure) (best Likeness) {
	errors := messagesIn(plain(f.Excerpt))
	if errors == nil {
		return Different
	}
	first, ours, calls := errors[0], messagesIn(plain(f.Text)), sourceAround(f.At)
	isInLibrary := first.at.Path != filepath.Base(f.At.Path)
	for _, logged := range s.messages {
		if logged.isLike(first) && (isInLibrary || logged.at == first.at) {
			return Same
		} else if logged.isLike(first) {
			best = max(best, calls.couldPrint(f.At.Number, logged))
		}
		isError := logged.isError || logged.at.Path == first.at.Path && calls.reportsError(logged)
		if isError && !slices.ContainsFunc(ours, logged.isLike) {
			break
		}
	}
	return best
}
