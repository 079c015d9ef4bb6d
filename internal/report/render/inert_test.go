package render

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// isObeyed follows GitHub's runner, and a terminal that knows both directions of writing.
func isObeyed(text string) bool {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		rest, startsCommand := strings.CutPrefix(strings.TrimSpace(line), "::")
		if startsCommand && strings.Contains(rest, "::") || strings.Contains(line, "##[") || strings.ContainsAny(line, "\u202e\u2067\x1b") {
			return true
		}
	}
	return false
}

func TestNoTextIsObeyed(t *testing.T) {
	pieces := []string{"::", ":", "error", "#", "##", "[", "]", " ", "\u00a0", "\t", "\n", "\r", "\x00", "\x1b[31m", "\u202e", "\u2067", `\`}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40).Draw(t, "pieces"), "")
		var terminal strings.Builder
		part := Part{Text: text, List: []Item{{Text: text, Verbatim: true}}, Code: []Code{{Text: text}}}
		_ = Document{Sections: []Section{{Title: text, Parts: []Part{part}}}}.WriteTerminal(&terminal)
		encoded, _ := JSON(text)
		for _, shown := range []string{Inert(text), terminal.String(), string(encoded)} {
			if isObeyed(shown) {
				t.Fatalf("%q is obeyed", shown)
			}
		}
		var decoded string
		if err := json.Unmarshal(encoded, &decoded); err != nil || decoded != text {
			t.Fatalf("%s does not hold %q: %v", encoded, text, err)
		}
	})
}
