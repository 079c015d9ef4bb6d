// Package workshop holds the lessons and exercises, and judges a learner's work.
//
// An exercise is a txtar file. Its comment is a title, and then "test" or
// "product" for the side that is wrong. Its files are handed out, but for these:
//
//	hints                  one a line
//	solution/FILE          replaces a file
//	tempting/WHAT/FILE     edits that look like a fix, and must be refused
//	broken/HOW/FILE        edits that break the product, which the test must catch
//	newcomer               TestNewcomer, which must pass after each of the learner's tests
//
// Edits are pairs of lines, "- old" and "+ new". A broken product calls
// firstTime() to misbehave just once, so that a retry loop does not catch it.
package workshop

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/tools/txtar"
)

//go:embed class exercises lessons
var material embed.FS

// files holds the text of an exercise's files by name.
type files map[string]string

// Exercise is one flaky program.
type Exercise struct {
	Name, Title string
	Hints       []string
	Solution    map[string]string

	productIsWrong   bool
	handedOut        files
	tempting, broken []change
	newcomer         string
}

// change is a described replacement for some files.
type change struct {
	what  string
	files files
}

// Exercises returns the exercises in teaching order.
func Exercises() (all []Exercise) {
	names, _ := fs.Glob(material, "exercises/*.txtar")
	for _, name := range names {
		text, _ := material.ReadFile(name)
		all = append(all, parseExercise(strings.TrimSuffix(path.Base(name), ".txtar"), txtar.Parse(text)))
	}
	return all
}

func parseExercise(name string, archive *txtar.Archive) Exercise {
	title, wrong, _ := strings.Cut(strings.TrimSpace(string(archive.Comment)), "\n")
	e := Exercise{Name: name, Title: title, productIsWrong: wrong == "product", handedOut: files{}, Solution: files{}}
	for _, file := range archive.Files {
		text := string(file.Data)
		switch parts := strings.Split(file.Name, "/"); parts[0] {
		case "hints":
			e.Hints = strings.Split(strings.TrimSpace(text), "\n")
		case "newcomer":
			e.newcomer = text
		case "solution":
			e.Solution[parts[1]] = text
		case "tempting":
			e.tempting = append(e.tempting, change{parts[1], files{parts[2]: edit(e.handedOut[parts[2]], text)}})
		case "broken":
			e.broken = append(e.broken, change{parts[1], files{parts[2]: edit(e.handedOut[parts[2]], text)}})
		default:
			e.handedOut[file.Name] = text
		}
	}
	return e
}

func edit(text, edits string) string {
	for lines := strings.Split(edits, "\n"); len(lines) > 1; lines = lines[2:] {
		text = strings.Replace(text, strings.TrimPrefix(lines[0], "- "), strings.TrimPrefix(lines[1], "+ "), 1)
	}
	return text
}

// named reports whether a user means "04-audit" by "4", "04", "audit" or its path.
func named(name, given string) bool {
	given = path.Base(strings.ReplaceAll(given, `\`, "/"))
	number, word, _ := strings.Cut(name, "-")
	return given == name || given == word || given == number || given == ShortNumber(name)
}

// ShortNumber returns the number that one types for a lesson or an exercise: "4" for "04-audit".
func ShortNumber(name string) string {
	number, _, _ := strings.Cut(name, "-")
	return strings.TrimPrefix(number, "0")
}

func find[T any](kind, given string, all []T, nameOf func(T) string) (none T, err error) {
	var names []string
	for _, item := range all {
		if names = append(names, nameOf(item)); named(nameOf(item), given) {
			return item, nil
		}
	}
	return none, fmt.Errorf("unknown %s %q; the %[1]ss are %[3]s", kind, given, strings.Join(names, ", "))
}

// Find returns the exercise that a user has named.
func Find(given string) (Exercise, error) {
	return find("exercise", given, Exercises(), func(e Exercise) string { return e.Name })
}
