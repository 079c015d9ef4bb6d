package symptom

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/signature"
)

func (s Symptom) ownFrames(text string) []signature.Frame {
	return slices.DeleteFunc(signature.Frames(text), func(f signature.Frame) bool {
		function := strings.ReplaceAll(f.Function, "%2e", ".") // as in gopkg.in/yaml%2ev3
		return !slices.ContainsFunc(s.modules, func(module string) bool {
			rest, isInside := strings.CutPrefix(function, module)
			return isInside && (strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "_test."))
		})
	})
}

// innermost returns the user's first frame, or the zero one.
func (s Symptom) innermost(text string) signature.Frame {
	if frames := s.ownFrames(text); len(frames) > 0 {
		return frames[0]
	}
	return signature.Frame{}
}

// isSamePlace allows another line of the same function, unless a line further down in that
// file is in both texts. Then nothing has moved, and they are two statements.
func (s Symptom) isSamePlace(logged, ours signature.Frame, ourText string) bool {
	if logged.Name() != ours.Name() || logged.Line == ours.Line {
		return logged.Name() == ours.Name()
	}
	inLog := s.ownFrames(s.text)
	return !slices.ContainsFunc(s.ownFrames(ourText), func(f signature.Frame) bool {
		isFurtherDown := f.Path == ours.Path && f.Line > max(ours.Line, logged.Line)
		return isFurtherDown && slices.ContainsFunc(inLog, func(other signature.Frame) bool {
			return other.Function == f.Function && other.Line == f.Line && path.Base(other.Path) == path.Base(f.Path)
		})
	})
}

func (s Symptom) compareCrash(ours string) Likeness {
	if !slices.Equal(wordsOf(crashIn(s.text)), wordsOf(crashIn(ours))) {
		return Different
	}
	crashedIn := func(text string) signature.Frame {
		_, stack, _ := strings.Cut(text, crashIn(text))
		return s.innermost(stack)
	}
	if crashedIn(s.text).Function == "" {
		return Perhaps
	}
	return sameIf(s.isSamePlace(crashedIn(s.text), crashedIn(ours), ours))
}

var raceAccess = regexp.MustCompile(`(?im)^\s*(previous )?(atomic )?(read|write) at 0x.*\n((.+\n?)*)`)

// racesIn returns the user's frames of the two accesses in each report.
func (s Symptom) racesIn(text string) (races [][]signature.Frame) {
	for _, report := range strings.Split(text, "WARNING: DATA RACE")[1:] {
		var accesses []signature.Frame
		for _, m := range raceAccess.FindAllStringSubmatch(report, 2) {
			if frame := s.innermost(m[4]); frame.Function != "" {
				accesses = append(accesses, frame)
			}
		}
		races = append(races, accesses)
	}
	return races
}

func (s Symptom) compareRace(ourText string) Likeness {
	logged := s.racesIn(s.text)
	isSame := func(a, b signature.Frame) bool { return s.isSamePlace(a, b, ourText) }
	for _, ours := range s.racesIn(ourText) {
		reversed := slices.Clone(ours)
		slices.Reverse(reversed) // either access can come first
		for _, race := range logged {
			if slices.EqualFunc(race, ours, isSame) || slices.EqualFunc(race, reversed, isSame) {
				return Same
			}
		}
	}
	if logged == nil { // the report went to a file, or was not pasted
		return Perhaps
	}
	return Different
}

var waiting = regexp.MustCompile(`<-|\bselect\b|\.Wait\(|Lock\(`)

// wait is where the goroutine of a test stands in a dump.
type wait struct {
	signature.Goroutine
	at   signature.Frame
	test string // the outermost function
}

func (s Symptom) waitsIn(dump string) (waits []wait) {
	for _, g := range signature.Goroutines(dump) {
		if frames := s.ownFrames(g.Stack); g.RunsATest() && len(frames) > 0 {
			waits = append(waits, wait{g, frames[0], frames[len(frames)-1].Name()})
		}
	}
	return waits
}

// kind is equal for the ways in which releases of Go name one kind of wait.
func (w wait) kind() string {
	switch {
	case w.IsBusy():
		return "busy"
	case strings.HasPrefix(w.State, "sync."):
		return "semacquire"
	default:
		return w.State
	}
}

// compareHang looks at where and how the goroutine of the test waits.
func (s Symptom) compareHang(f trial.Failure) Likeness {
	ours := slices.DeleteFunc(s.waitsIn(plain(f.Text)), func(w wait) bool {
		return f.Detail == "" && !w.IsBusy() || f.Detail != "" && (w.at.Name() != f.Detail || w.at.Line != f.At.Number)
	})
	logged := s.waitsIn(s.text)
	if len(logged) == 0 || len(ours) == 0 {
		return Perhaps
	}
	waitAt := func(line int) string { return waiting.FindString(inject.SourceLine(f.At.Path, line)) }
	return sameIf(slices.ContainsFunc(logged, func(w wait) bool {
		// If today's code waits in the same way at the log's line, that is where the log's test was.
		isAnotherWait := w.at.Line != f.At.Number && waitAt(w.at.Line) != "" && waitAt(w.at.Line) == waitAt(f.At.Number)
		return w.test == ours[0].test && w.kind() == ours[0].kind() && (w.IsBusy() || w.at.Name() == f.Detail && !isAnotherWait)
	}))
}
