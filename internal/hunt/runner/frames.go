package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/signature"
)

// frame is one of a stack, in the user's code.
type frame struct {
	trial.Line
	function string // without its package, and the numbers of its closures
}

var mentionedLine = regexp.MustCompile(`((?:[A-Za-z]:)?[^\s:(]+\.go):(\d+)`)

// pathOf returns the file that a printed path means. Under -trimpath that starts
// with the path of its module.
func (fr *failureReader) pathOf(printed string) string {
	path, longest := filepath.FromSlash(printed), 0
	for module, folder := range fr.modules {
		if rest, found := strings.CutPrefix(printed, module+"/"); found && len(module) > longest {
			path, longest = filepath.Join(folder, rest), len(module)
		}
	}
	return path
}

// isOwn reports whether a file is the user's code.
func (fr *failureReader) isOwn(path string) bool {
	for _, folder := range fr.modules {
		inside, err := filepath.Rel(folder, path)
		if err == nil && filepath.IsLocal(inside) && !strings.HasPrefix(filepath.ToSlash(inside), "vendor/") {
			return fr.source(path) != nil
		}
	}
	return false
}

func (fr *failureReader) source(path string) []string {
	lines, known := fr.sources[path]
	if !known {
		// The path comes from a test's output, so it could name a pipe.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			text, _ := os.ReadFile(path)
			lines = strings.Split(string(text), "\n")
		}
		fr.sources[path] = lines
	}
	return lines
}

func (fr *failureReader) sourceLine(at trial.Line) string {
	if lines := fr.source(at.Path); at.Number >= 1 && at.Number <= len(lines) {
		return lines[at.Number-1]
	}
	return ""
}

func (fr *failureReader) lineOf(printedPath, number string) trial.Line {
	line := trial.Line{Path: fr.pathOf(printedPath)}
	line.Number, _ = strconv.Atoi(number)
	return line
}

// shownLine spells a printed "path:line" relative to the working directory, or
// by its package if it is outside the user's code.
func (fr *failureReader) shownLine(printed string) string {
	split := max(strings.LastIndexByte(printed, ':'), 0)
	line := fr.lineOf(printed[:split], printed[min(split+1, len(printed)):])
	for _, folder := range fr.modules {
		if strings.HasPrefix(line.Path, folder+string(filepath.Separator)) {
			return line.String()
		}
	}
	return inject.LibraryFile(printed)
}

// firstOwnLine returns the first line of the user's code that a text mentions.
func (fr *failureReader) firstOwnLine(text string) trial.Line {
	for _, m := range mentionedLine.FindAllStringSubmatch(text, -1) {
		if line := fr.lineOf(m[1], m[2]); fr.isOwn(line.Path) {
			return line
		}
	}
	return trial.Line{}
}

// ownFrames returns the frames of stacks that are in the user's code, innermost first.
func (fr *failureReader) ownFrames(stacks string) (frames []frame) {
	for _, f := range signature.Frames(stacks) {
		if line := (trial.Line{Path: fr.pathOf(f.Path), Number: f.Line}); fr.isOwn(line.Path) {
			frames = append(frames, frame{line, f.Name()})
		}
	}
	return frames
}

// goroutine is one of a dump that has a frame in the user's code.
type goroutine struct {
	signature.Goroutine
	frames []frame
}

func (fr *failureReader) goroutines(dump string) (all []goroutine) {
	for _, g := range signature.Goroutines(dump) {
		if frames := fr.ownFrames(g.Stack); frames != nil {
			all = append(all, goroutine{g, frames})
		}
	}
	return all
}

// whereTestWaits returns the innermost line of the goroutine that runs a test.
func (fr *failureReader) whereTestWaits(dump, test string) (at trial.Line, function string) {
	tests := slices.DeleteFunc(fr.goroutines(dump), func(g goroutine) bool { return !g.RunsATest() })
	if len(tests) == 0 {
		return at, ""
	}
	isOurs := func(g goroutine) bool { return g.frames[len(g.frames)-1].function == test }
	g := tests[max(0, slices.IndexFunc(tests, isOurs))]
	if g.IsBusy() {
		return at, ""
	}
	return g.frames[0].Line, g.frames[0].function
}

// goroutinesInBrief says what each goroutine of a dump was doing in the user's code.
func (fr *failureReader) goroutinesInBrief(dump string) string {
	var lines []string
	for _, g := range fr.goroutines(dump) {
		if line := fmt.Sprintf("goroutine [%s] at %v", g.State, g.frames[0].Line); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}
