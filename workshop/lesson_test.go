package workshop

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flakelab/flakelab/internal/testkit"
	"github.com/flakelab/flakelab/stats"
)

func lessonText(t *testing.T, given string) string {
	t.Helper()
	lesson, err := FindLesson(given)
	testkit.Must(t, err)
	return lesson.Text
}

func TestLessonsHaveTheSameSteps(t *testing.T) {
	for _, l := range Lessons() {
		testkit.Contains(t, l.Text, answerStart)
		if l.Name != "00-intervals" && l.Name != "09-guide" {
			testkit.Contains(t, l.Text, "## Predict", "## Run", "## Read", "## Fix", "## Prove")
		}
	}
}

func TestLessonsFitATerminal(t *testing.T) {
	for _, l := range Lessons() {
		for line := range strings.SplitSeq(l.Text, "\n") {
			if utf8.RuneCountInString(line) > 80 || strings.Contains(line, "<!--") {
				t.Errorf("%s: too long, or meant for the slides: %s", l.Name, line)
			}
		}
	}
}

func TestEachExerciseHasALessonOfItsNumber(t *testing.T) {
	for _, e := range Exercises() {
		testkit.Contains(t, lessonText(t, ShortNumber(e.Name)), e.Name, "flakelab workshop check "+ShortNumber(e.Name))
	}
}

func TestALessonIsCutIntoSlides(t *testing.T) {
	lesson := parseLesson("01-a", `# Title

## Question

For the reader.

<!-- show: code a/b.go -->

> Why?

~~~plain
# a picture
~~~

| a |
|---|
| b |

> **Answer.** Because.

~~~go
func f()
~~~

<!-- note: Ask first. -->
`)
	testkit.Equal(t, lesson.Slides(), []Slide{{Title: "Title"}, {
		Title:  "Question",
		Body:   []Block{{Show: []string{"code", "a/b.go"}}, {Text: "> Why?"}, {Text: "| a |\n|---|\n| b |"}},
		Answer: []Block{{Text: "> **Answer.** Because."}, {Text: "func f()\n", Language: "go"}},
		Notes:  "For the reader.\n\n~~~plain\n# a picture\n~~~\n\n**In class.** Ask first.\n\n",
	}})
	testkit.Contains(t, lesson.Text, "For the reader.\n\n> Why?")
}

func TestThePrimersPictureIsToScale(t *testing.T) {
	const columnsForAll = 80 // eight for each ten points
	text := lessonText(t, "0")
	_, axis, _ := strings.Cut(regexp.MustCompile(`\n *┬`).FindString(text), "\n")
	zero := utf8.RuneCountInString(axis) - 1
	rows := regexp.MustCompile(`(?m)^ *(\d+) of (\d+) +(\S+%) .*●.*$`).FindAllStringSubmatch(text, -1)
	testkit.Equal(t, len(rows), 4)
	for _, row := range rows {
		failures, _ := strconv.Atoi(row[1])
		trials, _ := strconv.Atoi(row[2])
		interval := stats.ClopperPearson(failures, trials)
		testkit.Equal(t, row[3], interval.String())

		drawn := []rune(row[0])[zero:]
		column := func(rate float64) int { return int(math.Round(rate * columnsForAll)) }
		testkit.Equal(t, slices.IndexFunc(drawn, func(r rune) bool { return r != ' ' }), column(interval.Low))
		testkit.Equal(t, slices.Index(drawn, '●'), column(float64(failures)/float64(trials)))
		testkit.Equal(t, slices.Index(drawn, '┤'), column(interval.High))
	}
}

func TestTheTableOfPassesIsRight(t *testing.T) {
	text := strings.Join(strings.Fields(lessonText(t, "evidence")), " ")
	testkit.Contains(t, text, fmt.Sprintf("| 8 | %.0f%% |", 100*stats.UpperBound(0, 8)))
	for _, percent := range []float64{10, 1, 0.1} {
		testkit.Contains(t, text, fmt.Sprintf("| %d | %v%% |", stats.CleanRunsFor(percent/100), percent))
	}
}

// The example itself runs as a test of this module.
func TestTheWorkedExampleIsTheOneHandedOut(t *testing.T) {
	_, section, _ := strings.Cut(lessonText(t, "7"), "## A worked example")
	code := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(section)[1]
	unindented := strings.ReplaceAll(ClassFiles()["examples/fakeclock/fakeclock_test.go"], "\n\t", "\n")
	testkit.Contains(t, unindented, code)
}
