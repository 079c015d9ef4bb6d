package gotest

import (
	"strconv"
	"strings"
	"time"
)

// The control bytes that a test binary prints under -test.v=test2json.
const (
	// markStatus precedes every status line, even in mid-line.
	markStatus = 0x16
	// From Go 1.27 on, these two surround what t.Error and t.Fatal print, and
	// markEscape goes before any of the four that a test itself has logged.
	markErrorBegin = 0x0f
	markErrorEnd   = 0x0e
	markEscape     = 0x1b
)

// maxPending bounds the memory that a line without an end can take.
const maxPending = 64 << 10

// framing turns a test binary's output into events. It stands in for
// go tool test2json, which would cost a second process for every run.
type framing struct {
	emit func(Event)
	test string // owner of the output that follows

	line                       []byte
	isStatus, isError, escaped bool
}

func (f *framing) Write(p []byte) (int, error) {
	for _, b := range p {
		f.take(b)
	}
	return len(p), nil
}

func (f *framing) take(b byte) {
	isMark := b == markStatus || b == markErrorBegin || b == markErrorEnd || b == markEscape
	if f.escaped {
		f.escaped = false
		if isMark {
			f.line = append(f.line, b)
			return
		}
		// Colour codes that do not pass through testing.T are not escaped.
		f.line = append(f.line, markEscape)
	}
	switch b {
	case markEscape:
		f.escaped = true
	case markStatus:
		f.flush()
		f.isStatus = true
	case markErrorBegin:
		f.flush()
		f.isError = true
	case markErrorEnd:
	default:
		f.line = append(f.line, b)
		if b == '\n' || len(f.line) > maxPending {
			f.flush()
		}
	}
}

var statusActions = map[string]string{
	"=== RUN": "run", "=== PAUSE": "pause", "=== CONT": "cont", "=== NAME": "",
	"=== ATTR": "attr", "=== ARTIFACTS": "artifacts",
	"--- PASS:": Pass, "--- FAIL:": Fail, "--- SKIP:": Skip,
}

func (f *framing) flush() {
	line, isStatus, isError := string(f.line), f.isStatus, f.isError
	f.line, f.isStatus, f.isError = f.line[:0], false, false
	if isStatus && f.status(line) || line == "" {
		return
	}
	output := Event{Action: "output", Test: f.test, Output: line}
	if isError {
		output.OutputType = errorOutput
	}
	f.emit(output)
}

// status takes a marked line, and reports whether it knew its form.
func (f *framing) status(line string) bool {
	words := strings.Fields(line)
	if len(words) < 2 {
		f.test = "" // the closing PASS or FAIL
		return true
	}
	action, known := statusActions[words[0]+" "+words[1]]
	if !known {
		return false
	}
	words = append(words, "", "")
	f.test = words[2]
	seconds, _ := strconv.ParseFloat(strings.Trim(words[3], "(s)"), 64)
	f.emit(Event{Time: time.Now(), Action: action, Test: f.test, Elapsed: seconds})
	return true
}
