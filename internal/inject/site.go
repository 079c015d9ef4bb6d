package inject

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/flakelab/flakelab/internal/inject/hook"
)

// A site is a line without a point of its own, in a dependency, the standard library
// or the value of a package variable, from which an operation was seen. It can be held
// as a point can. Sites are numbered from firstSite, as they come to light.
const firstSite = hook.MaxPoints

// IsSite reports whether a point is a site.
func IsSite(point int) bool { return point >= firstSite }

// Sites holds those of a workspace. It is safe for concurrent use.
type Sites struct {
	// GOROOT and Modules are the folders in which their source is found.
	GOROOT, Modules string

	mu      sync.Mutex
	all     []*Point
	printed map[printedLine]int
}

type printedLine struct {
	path string
	line int
}

// Add returns the number of a site, which is new unless one has the same line.
func (s *Sites) Add(site Point) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(site)
}

func (s *Sites) add(site Point) int {
	for i, known := range s.all {
		if known.Line == site.Line && known.Library == site.Library && (site.Library != "" || known.Path == site.Path) {
			return firstSite + i
		}
	}
	site.EndLine, site.HeadEnd, site.Guard, site.Previous, site.Distance = site.Line, site.Line, NoPoint, NoPoint, Far
	s.all = append(s.all, &site)
	return firstSite + len(s.all) - 1
}

func (s *Sites) at(point int) *Point {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.all[point-firstSite]
}

// atSite returns the statement that a binary's line is in, or else its site.
func (ps Points) atSite(function, printed string, line int, userPath func(string) string) int {
	if printed == "" || strings.Contains(printed, hookFolder) || strings.HasSuffix(printed, "_testmain.go") {
		return NoPoint
	}
	s := ps.Sites
	s.mu.Lock()
	defer s.mu.Unlock()
	if point, isKnown := s.printed[printedLine{printed, line}]; isKnown {
		return point
	}
	path := userPath(printed)
	point, isStatement := ps.AtLine(path, line)
	if !isStatement {
		site := Point{Path: path, Line: line, Function: function}
		if relative := ps.relative(path); !filepath.IsAbs(path) || !filepath.IsLocal(relative) || strings.HasPrefix(relative, "vendor/") {
			site.Library, site.Path = s.libraryFile(path)
		}
		site.Statement = statementAt(site.Path, line)
		point = s.add(site)
	}
	if s.printed == nil {
		s.printed = map[printedLine]int{}
	}
	s.printed[printedLine{printed, line}] = point
	return point
}

var inModuleCache = regexp.MustCompile(`(?:^|/mod/)([\w-]+\.[^@]+)@v[^/]+(/.*)`)

// LibraryFile names a file by the path of its package: "net/http/transport.go".
func LibraryFile(printed string) string {
	printed = filepath.ToSlash(printed)
	if m := inModuleCache.FindStringSubmatch(printed); m != nil && !strings.HasSuffix(m[1], "/toolchain") {
		return m[1] + m[2]
	}
	for _, root := range []string{"/vendor/", "/src/"} {
		if at := strings.LastIndex(printed, root); at >= 0 {
			return printed[at+len(root):]
		}
	}
	return printed
}

// libraryFile also returns where the file can be read. A binary's paths are relative
// under -trimpath, and those of patched files come from Go's build cache.
func (s *Sites) libraryFile(printed string) (name, path string) {
	name = LibraryFile(printed)
	for _, path := range []string{filepath.Join(s.GOROOT, "src", name), filepath.Join(s.Modules, printed)} {
		if _, err := os.Stat(path); err == nil {
			return name, path
		}
	}
	return name, printed
}

// find prefers a site that has been seen with the same text, since another release
// of a library has other line numbers.
func (s *Sites) find(place Place, path string) (point int, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	point = NoPoint
	for i, site := range s.all {
		isInFile := site.Library == place.File || site.Path == path
		isSame := isInFile && site.Function == place.Function && site.Statement == place.Statement
		if isSame && (point == NoPoint || distance(site.Line, place.Line) < distance(s.all[point-firstSite].Line, place.Line)) {
			point = firstSite + i
		}
	}
	if point != NoPoint || !place.Library {
		return point, point != NoPoint
	}
	// Only a failing run may reach it. If its line can be read, that must be the same.
	_, path = s.libraryFile(place.File)
	if text := statementAt(path, place.Line); text == "" || text == place.Statement {
		point = s.add(Point{Path: path, Library: place.File, Line: place.Line, Function: place.Function, Statement: place.Statement})
	}
	return point, point != NoPoint
}

func statementAt(path string, line int) string {
	return strings.Join(strings.Fields(SourceLine(path, line)), " ")
}

func distance(a, b int) int { return max(a-b, b-a) }

// SourceLine returns a line of a file without its indent, or nothing if there is none.
func SourceLine(path string, number int) string {
	// The path can come from a test's output, so it could name a pipe.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if number--; number == 0 {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
