package directive

import (
	"bytes"
	"errors"
	"go/token"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// These functions change whole lines of a file's text and nothing else. Lines count from 1.

// gofmt keeps an empty comment line between the prose above a function and its directives.
const separator = "//"

var anyDirective = regexp.MustCompile(`^//(line |extern |export |[a-z0-9]+:[a-z0-9])`)

// Check refuses a quarantine that would not be read back as it was meant.
func (q Quarantine) Check() error {
	isUnprintable := func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.IsSpace(r) }
	if strings.ContainsFunc(q.Reason, isUnprintable) {
		return errors.New("the reason holds a character that cannot be printed")
	}
	read, err := parseQuarantine(strings.Fields(q.Comment())[1:])
	if err == nil && (read.Subtest != q.Subtest || !read.Until.Equal(q.Until)) {
		return errors.New("the reason cannot start with subtest= or until=")
	}
	return err
}

// Insert puts a quarantine above the function that begins at a position. hasDoc says
// whether a comment belongs to that function.
func Insert(text []byte, function token.Position, hasDoc bool, q Quarantine) ([]byte, error) {
	lines := slices.Collect(bytes.Lines(text))
	at := function.Line - 1
	indent := string(lines[at][:function.Column-1])
	if strings.TrimSpace(indent) != "" || at == 0 {
		return nil, errors.New("the function does not begin its line; run gofmt on the file")
	}
	before := lines[at-1]
	added := []string{q.Comment()}
	if hasDoc && isProse(before) {
		added = []string{separator, q.Comment()}
	}
	for i, comment := range added {
		lines = slices.Insert(lines, at+i, []byte(indent+comment+endOf(before)))
	}
	return bytes.Join(lines, nil), nil
}

// Replace puts a quarantine in the place of an older one.
func Replace(text []byte, older, q Quarantine) []byte {
	lines := slices.Collect(bytes.Lines(text))
	line := lines[older.At.Line-1]
	lines[older.At.Line-1] = []byte(string(line[:older.At.Column-1]) + q.Comment() + endOf(line))
	return bytes.Join(lines, nil)
}

// Delete takes a quarantine out, with the separator above it if nothing else needs that.
func Delete(text []byte, q Quarantine) []byte {
	lines := slices.Collect(bytes.Lines(text))
	at := q.At.Line - 1
	if before := lines[at][:q.At.Column-1]; trimmed(before) != "" { // another comment ends there
		lines[at] = []byte(strings.TrimRight(string(before), " \t") + endOf(lines[at]))
		return bytes.Join(lines, nil)
	}
	from := at
	if trimmed(lines[at-1]) == separator && !strings.HasPrefix(trimmed(lines[at+1]), "//") {
		from--
	}
	return bytes.Join(slices.Delete(lines, from, at+1), nil)
}

func trimmed(line []byte) string { return string(bytes.TrimSpace(line)) }

func isProse(line []byte) bool {
	comment := trimmed(line)
	return strings.HasPrefix(comment, "//") && comment != separator && !anyDirective.MatchString(comment)
}

func endOf(line []byte) string {
	if bytes.HasSuffix(line, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}
