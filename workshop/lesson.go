package workshop

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// Lesson is one page of Markdown.
type Lesson struct {
	Name, Title string
	// Text is what a learner reads. It lacks the comments, which are for the slides.
	Text string

	source string
}

var comment = regexp.MustCompile(`(?s)<!--.*?-->\s*`)

// Lessons returns the lessons in teaching order.
func Lessons() (all []Lesson) {
	names, _ := fs.Glob(material, "lessons/*.md")
	for _, name := range names {
		source, _ := material.ReadFile(name)
		all = append(all, parseLesson(strings.TrimSuffix(path.Base(name), ".md"), string(source)))
	}
	return all
}

func parseLesson(name, source string) Lesson {
	heading, _, _ := strings.Cut(source, "\n")
	text := strings.TrimSpace(comment.ReplaceAllString(source, "")) + "\n"
	return Lesson{Name: name, Title: strings.TrimPrefix(heading, "# "), Text: text, source: source}
}

// FindLesson returns the lesson that a user has named.
func FindLesson(given string) (Lesson, error) {
	return find("lesson", given, Lessons(), func(l Lesson) string { return l.Name })
}
