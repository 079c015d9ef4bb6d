package hunt

import (
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/signature"
)

// logLines finds the lines that tell passing runs from failing ones.
type logLines struct {
	runs   [2]int // passing, failing
	counts map[string][2]int
	order  []string
}

func (l *logLines) add(o outcome, test string, failed bool) {
	const maxLines = 5000
	side := 0
	if failed {
		side = 1
	} else if !o.exit.OK() {
		return // it failed in some other way
	}
	if l.runs[side]++; l.counts == nil {
		l.counts = map[string][2]int{}
	}
	// Of several repeats, only the last is the one that failed.
	var last *gotest.Attempt
	for _, a := range o.run.Attempts {
		if a.Test == test {
			last = a
		}
	}
	seen := map[string]bool{}
	for _, a := range o.run.Attempts {
		if a.Root != last {
			continue
		}
		output := a.Output()
		for _, report := range []string{"panic: ", "fatal error: ", "==================\n"} {
			output, _, _ = strings.Cut(output, report)
		}
		for line := range strings.Lines(output) {
			line = signature.Normalise(line)
			counts, known := l.counts[line]
			if line == "" || seen[line] || !known && len(l.order) >= maxLines {
				continue
			}
			if seen[line] = true; !known {
				l.order = append(l.order, line)
			}
			counts[side]++
			l.counts[line] = counts
		}
	}
}

// onlyIn returns the first wanted lines that every run of one side printed, and
// no run of the other.
func (l *logLines) onlyIn(side int, wanted func(string) bool) []string {
	const shown = 3
	if l.runs[0] == 0 || l.runs[1] == 0 {
		return nil
	}
	lines := slices.DeleteFunc(slices.Clone(l.order), func(line string) bool {
		return l.counts[line][side] < l.runs[side] || l.counts[line][1-side] > 0 || !wanted(line)
	})
	return lines[:min(len(lines), shown)]
}
