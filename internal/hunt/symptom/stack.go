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

func (s Symptom) matchesCrash(ours string) bool {
	if !slices.Equal(wordsOf(crashIn(s.text)), wordsOf(crashIn(ours))) {
		return false
	}
	fromCrash := func(text string) string { return text[strings.Index(text, crashIn(text)):] }
	logged := s.innermost(fromCrash(s.text))
	return logged.Function == "" || s.isSamePlace(logged, s.innermost(fromCrash(ours)), ours)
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

// compareHang looks at where the goroutine of the test waits.
func (s Symptom) compareHang(f trial.Failure) Likeness {
	waitAt := func(line int) string { return waiting.FindString(inject.SourceLine(f.At.Path, line)) }
	likeness := Perhaps // until there is a dump
	for _, g := range signature.Goroutines(s.text) {
		logged := s.innermost(g.Stack)
		if !g.RunsATest() || logged.Function == "" {
			continue
		}
		// If today's code waits in the same way at the log's line, that is where the log's test was.
		isAnotherWait := logged.Line != f.At.Number && waitAt(logged.Line) != "" && waitAt(logged.Line) == waitAt(f.At.Number)
		if g.IsBusy() && f.Detail == "" || logged.Name() == f.Detail && !isAnotherWait {
			return Same
		}
		likeness = Different
	}
	return likeness
}
