package render

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/testkit"
)

func TestHighlightMarksKeywordsLiteralsAndComments(t *testing.T) {
	testkit.Equal(t, string(highlightGo(`if a < 2 { // <b>`)),
		`<span class="keyword">if</span> a &lt; <span class="literal">2</span> { <span class="comment">// &lt;b&gt;</span>`)
}

func TestHighlightKeepsAnyTextAsText(t *testing.T) {
	ownTag := regexp.MustCompile(`<span class="\w+">|</span>`)
	pieces := rapid.SampledFrom([]string{"func", " ", "\n", "\r", "`", `"`, "'", "/*", "*/", "//", "<i>", "&", "0x", "é", "\ufeff", "\x00", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		escaped := ownTag.ReplaceAllString(string(highlightGo(source)), "")
		if want := html.EscapeString(Printable(strings.ReplaceAll(source, "\r", ""))); escaped != want {
			t.Fatalf("got %q, want %q", escaped, want)
		}
	})
}
