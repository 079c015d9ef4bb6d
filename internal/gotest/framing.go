package gotest

import (
	"bytes"
	"strconv"
	"strings"
)

// mark precedes every status line under -test.v=test2json, even in mid-line.
const mark = 0x16

// maxPending bounds the memory that a line without an end can take.
const maxPending = 64 << 10

// framing turns a test binary's output into events. It stands in for
// go tool test2json, which would cost a second process for every run.
type framing struct {
	emit    func(Event)
	pending []byte
	test    string // owner of the output that follows
}

func (f *framing) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if rest[0] == mark {
			f.flush()
		}
		end := len(rest)
		if rest[0] == '\n' {
			end = 1
		} else if i := bytes.IndexAny(rest[1:], "\n\x16"); i >= 0 {
			end = 1 + i
		}
		f.pending, rest = append(f.pending, rest[:end]...), rest[end:]
		if f.pending[len(f.pending)-1] == '\n' || len(f.pending) > maxPending {
			f.flush()
		}
	}
	return len(p), nil
}

var framedActions = map[string]string{
	"=== RUN": "run", "=== PAUSE": "pause", "=== CONT": "cont", "=== NAME": "",
	"--- PASS:": Pass, "--- FAIL:": Fail, "--- SKIP:": Skip,
}

func (f *framing) flush() {
	line, marked := strings.CutPrefix(string(f.pending), string(rune(mark)))
	f.pending = f.pending[:0]
	if words := strings.Fields(line); marked && len(words) >= 2 {
		if action, known := framedActions[words[0]+" "+words[1]]; known {
			words = append(words, "", "")
			f.test = words[2]
			seconds, _ := strconv.ParseFloat(strings.Trim(words[3], "(s)"), 64)
			f.emit(Event{Action: action, Test: f.test, Elapsed: seconds})
			return
		}
	} else if marked {
		f.test = "" // the closing PASS or FAIL
		return
	}
	if line != "" {
		f.emit(Event{Action: "output", Test: f.test, Output: line})
	}
}
