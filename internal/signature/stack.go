package signature

import (
	"regexp"
	"strconv"
	"strings"
)

// Frame is one of a printed stack.
type Frame struct {
	// Function starts with the path of its package.
	Function, Path string
	Line           int
}

var (
	stackFrame    = regexp.MustCompile(`(?m)^\s*(\S.*)\(.*\)\n\s*(\S.*\.go):(\d+)\b`)
	closureSuffix = regexp.MustCompile(`(\.(func|gowrap|deferwrap)?\d+|-range\d+)+$`)
	goroutineHead = regexp.MustCompile(`^goroutine \d+ .*?\[([^\],]*)`)
)

// Frames returns those of the stacks in a text, each innermost first.
func Frames(text string) (frames []Frame) {
	for _, m := range stackFrame.FindAllStringSubmatch(text, -1) {
		line, _ := strconv.Atoi(m[3])
		frames = append(frames, Frame{m[1], m[2], line})
	}
	return frames
}

// Name returns the function without its package, and the numbers of its closures.
func (f Frame) Name() string {
	_, name, _ := strings.Cut(f.Function[strings.LastIndexByte(f.Function, '/')+1:], ".")
	return closureSuffix.ReplaceAllString(name, "")
}

// Goroutine is one of a dump.
type Goroutine struct{ State, Stack string }

// Goroutines returns those of a dump.
func Goroutines(dump string) (all []Goroutine) {
	for stack := range strings.SplitSeq(dump, "\n\n") {
		if head := goroutineHead.FindStringSubmatch(stack); head != nil {
			all = append(all, Goroutine{head[1], stack})
		}
	}
	return all
}

// RunsATest is false for the goroutine of a test that only waits for other tests.
func (g Goroutine) RunsATest() bool {
	waitsForOthers := strings.Contains(g.Stack, "\ntesting.(*T).Run(") || strings.Contains(g.Stack, "\ntesting.(*T).Parallel(")
	return !waitsForOthers && strings.Contains(g.Stack, "\ntesting.tRunner(")
}

// IsBusy reports whether it would be at another line in the next dump.
func (g Goroutine) IsBusy() bool {
	return g.State == "running" || g.State == "runnable" || g.State == "syscall"
}
