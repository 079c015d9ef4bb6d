package inject

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// NoPoint stands where the number of a point could.
const NoPoint = -1

// Point is a place before a statement, where a goroutine can be held.
type Point struct {
	Path          string // in the user's checkout
	Line, EndLine int
	// HeadEnd is the last line before any block inside the statement.
	HeadEnd int
	// Library is the file of a site in one, after the path of its package.
	Library   string
	Function  string
	Statement string // its first line
	After     string // the statement before it
	Traits    Trait
	Distance  Distance
	// Guard is the point of the statement that decides whether this one is reached.
	Guard int
	// Previous is the point of the statement before it, or else of the one around it.
	Previous int
	// Cases has those of a select, by the numbers that a Choice uses.
	Cases []string
}

// Where returns "file:line", relative to the working directory.
func (p Point) Where() string {
	if p.Library != "" {
		return fmt.Sprintf("%s:%d", p.Library, p.Line)
	}
	return fmt.Sprintf("%s:%d", gotest.Shown(p.Path), p.Line)
}

// isOfTestFunction tells a test's own lines from those of its helpers. The specs of some
// libraries are the values of package variables.
func (p Point) isOfTestFunction() bool {
	if !p.InTest() {
		return false
	}
	name := p.Function[strings.LastIndexByte(p.Function, '.')+1:]
	isTest := strings.HasPrefix(name, "Test") || strings.HasPrefix(name, "Fuzz") || strings.HasPrefix(name, "Example")
	return isTest && name != "TestMain" || name == packageLevel
}

// InTest reports whether the point is in a test file.
func (p Point) InTest() bool { return isTestFile(p.Path) }

// Place names a statement in a way that survives edits elsewhere in its file.
type Place struct {
	File      string `json:"file"` // relative to the module
	Function  string `json:"function"`
	Statement string `json:"statement"`       // its first line
	After     string `json:"after,omitempty"` // the statement before it
	// Occurrence counts earlier statements that the fields above also describe.
	Occurrence int `json:"occurrence,omitempty"`
	Line       int `json:"line"` // for the reader; it is not used to find the place
	// Library is set if the place is in a dependency or the standard library. File
	// then starts with the path of its package, and Line is used.
	Library bool `json:"library,omitempty"`
}

// Points holds the points of a test binary, by number.
type Points struct {
	All    []Point // the statements
	Sites  *Sites
	Module string // the folder of the module under test
}

// At returns a statement or a site.
func (ps Points) At(point int) *Point {
	if IsSite(point) {
		return ps.Sites.at(point)
	}
	return &ps.All[point]
}

func (ps Points) relative(path string) string {
	if rel, err := filepath.Rel(ps.Module, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// PlaceOf returns the place of a point, ready to be stored.
func (ps Points) PlaceOf(point int) Place {
	p := ps.At(point)
	place := Place{File: ps.relative(p.Path), Function: p.Function, Statement: p.Statement, After: p.After, Line: p.Line}
	if p.Library != "" {
		place.File, place.Library = p.Library, true
	}
	for _, i := range ps.InFunctionOf(place) {
		if other := ps.All[i]; i < point && other.Statement == p.Statement && other.After == p.After {
			place.Occurrence++
		}
	}
	return place
}

// InFunctionOf returns the points of the function that a place was in. The
// function may have moved to another file of its package.
func (ps Points) InFunctionOf(place Place) (points []int) {
	dir := filepath.Dir(filepath.Join(ps.Module, place.File))
	for i, p := range ps.All {
		if p.Function == place.Function && filepath.Dir(p.Path) == dir {
			points = append(points, i)
		}
	}
	return points
}

// Find returns the point at a stored place, if its statement is still there.
func (ps Points) Find(place Place) (point int, found bool) {
	same := slices.DeleteFunc(ps.InFunctionOf(place), func(i int) bool { return ps.All[i].Statement != place.Statement })
	exact := slices.DeleteFunc(slices.Clone(same), func(i int) bool { return ps.All[i].After != place.After })
	if place.Occurrence >= 0 && place.Occurrence < len(exact) {
		return exact[place.Occurrence], true
	}
	if len(same) == 1 && place.Occurrence == 0 {
		return same[0], true
	}
	if ps.Sites != nil {
		return ps.Sites.find(place, filepath.Join(ps.Module, place.File))
	}
	return NoPoint, false
}

// FindSuccessor returns the point whose statement has taken the place of one
// that is gone: the only one that follows the same statement.
func (ps Points) FindSuccessor(place Place) (point int, found bool) {
	following := slices.DeleteFunc(ps.InFunctionOf(place), func(i int) bool { return ps.All[i].After != place.After })
	if len(following) != 1 {
		return NoPoint, false
	}
	return following[0], true
}

// AtLine returns the point of the innermost statement that covers a line. Of
// several on one line, it prefers an assertion.
func (ps Points) AtLine(path string, line int) (point int, found bool) {
	point = NoPoint
	for i, p := range ps.All {
		if p.Line > line || p.EndLine < line || p.Path != path || p.Statement == "}" {
			continue
		}
		if point == NoPoint || p.Line > ps.All[point].Line || p.Line == ps.All[point].Line && !ps.All[point].Asserts() {
			point = i
		}
	}
	return point, point != NoPoint
}

// GuardText returns the guard of a point, and the statement before that.
func (ps Points) GuardText(point int) string {
	guard := ps.All[point].Guard
	if guard == NoPoint {
		return ""
	}
	return strings.TrimPrefix(ps.All[guard].After+"; "+ps.All[guard].Statement, "; ")
}

// Asserts reports whether the statement looks like an assertion.
func (p Point) Asserts() bool { return p.Traits&(Fails|Checks) != 0 }

// AssertionsNear returns the assertions that a run has decided on: a check by reaching
// it, and a statement such as t.Error by reaching its guard.
func (ps Points) AssertionsNear(hits map[int]int) (points []int) {
	for i, p := range ps.All {
		if p.Asserts() && hits[i] > 0 || p.Traits&Fails != 0 && hits[p.Guard] > 0 {
			points = append(points, i)
		}
	}
	return points
}
