package view

import (
	"regexp"
	"strings"
	"testing"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/search"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/testkit"
)

func pageOf(t *testing.T, r *search.Result) string {
	t.Helper()
	page, err := HuntPage(r, nil).HTML()
	testkit.Must(t, err)
	return string(page)
}

// captures returns the first group of each match.
func captures(text, pattern string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func TestHuntOnATerminal(t *testing.T) {
	var out strings.Builder
	testkit.Must(t, Hunt(resultWith(overtakenFinding(), orderFinding()), nil).WriteTerminal(&out))
	text := out.String()
	testkit.Equal(t, captures(text, `caller +(.*)`), []string{"inbox/inbox_test.go:14"}) // the other one is its "where"
	testkit.Contains(t, text, "  step 3   the test's goroutine fails\n", `
  needs    test: TestWrite runs first (inbox/pool_test.go:14)
  needs    race
  shared   inUse (inbox/pool_test.go:15): putting it back as it was turns the
           result round
  shared   POOL_SIZE: the failing test uses it too, and it could not be put back
           to check
`)
	for line := range strings.SplitSeq(text, "\n") {
		if twwidth.Width(line) > 80 {
			t.Errorf("wider than 80 columns: %s", line)
		}
	}
}

func TestHuntPageLeadsToEachFinding(t *testing.T) {
	page := pageOf(t, resultWith(overtakenFinding(), orderFinding()))
	testkit.Equal(t, captures(page, `<a href="#(\w+">.*?)</a>`), []string{"s2\">1.\u00a0TestDeliver", "s3\">2.\u00a0TestVictim"})
	testkit.Contains(t, page,
		"<section id=\"s2\">\n<h2>1.\u00a0TestDeliver: interleaving", "<section id=\"s3\">\n<h2>2.\u00a0TestVictim: order",
		"<dt>found</dt><dd>TestDeliver, TestVictim", "TestEmpty", "TestWindows", "TestSlow", "only beside another copy", "injected delays",
		"<dt>caller", "<dt>needs", "<dt>shared", "<dt>step 3", "got 0 messages, want 1", "closing the inbox",
		"7 moments left out", "released after 1.200 ms", "default-src 'none'")
	testkit.Equal(t, captures(page, `<li class="c\d (\w+)"`), []string{"held", "decisive", "released", "failed"})
	testkit.Equal(t, captures(page, `<em>(.*?)</em>`), []string{"held in the failing run", "★ decisive in the failing run"})
	testkit.Equal(t, strings.Count(page, "<details>"), 1) // the other finding's excerpt is all of its output
}

func TestHuntPageKeepsTextAsText(t *testing.T) {
	const tags = `<(/?\w+)`
	hostile, harmless := pageOf(t, resultSaying(hostileText)), pageOf(t, resultSaying("words"))
	testkit.Equal(t, captures(hostile, tags), captures(harmless, tags))
	testkit.Equal(t, strings.Count(hostile, "&lt;script&gt;"), strings.Count(harmless, "words"))
	testkit.Equal(t, strings.ContainsAny(hostile, "\x1b\x00"), false)
}

func TestHuntPageSaysWhatItLacks(t *testing.T) {
	onlyFailing, onlyPassing := overtakenFinding(), overtakenFinding()
	onlyFailing.Passing, onlyPassing.Failing = diagnose.Timeline{}, diagnose.Timeline{}
	interrupted := resultWith(overtakenFinding())
	interrupted.Interrupted = true
	for _, c := range []struct {
		result *search.Result
		words  string
		runs   int
	}{
		{resultWith(onlyFailing), "no trace of a passing run", 1},
		{resultWith(onlyPassing), "no trace of a failing run", 1},
		{resultWith(orderFinding()), "no trace of a passing or a failing run", 0},
		{resultWith(), "nothing found (unfinished)", 0},
		{interrupted, "1 finding (interrupted)", 2},
		{&search.Result{Interrupted: true}, "interrupted before any test had run", 0},
	} {
		page := pageOf(t, c.result)
		testkit.Contains(t, page, c.words)
		testkit.Equal(t, strings.Count(page, `class="run"`), c.runs)
	}
}

func TestAGoroutineKeepsItsLane(t *testing.T) {
	var c render.Comparison
	testkit.Equal(t, addLanes(&c, diagnose.Timeline{Goroutines: []string{"test", "worker", "worker"}}), []int{0, 1, 2})
	testkit.Equal(t, addLanes(&c, diagnose.Timeline{Goroutines: []string{"worker", "timer", "test", "worker"}}), []int{1, 3, 0, 2})
	testkit.Equal(t, c.Lanes, []string{"test", "worker", "worker", "timer"})
}
