package diagnose

import (
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/signature"
)

// logLines finds the lines that tell passing runs from failing ones.
type logLines struct {
	runs   trial.Count
	counts map[string]trial.Count // of the runs that printed each line
	order  []string
	// ofFailure has the lines from the assertion or the crash on, which are the failure itself.
	ofFailure map[string]bool
}

func (l *logLines) add(r result, test string) {
	const mostLines = 5000
	if !r.failed && !r.OK() {
		return // it failed in some other way
	}
	l.runs.Add(r.failed)
	if l.counts == nil {
		l.counts, l.ofFailure = map[string]trial.Count{}, map[string]bool{}
	}
	log, offset := r.Results[test].Log, 0
	failureStart := startOfFailure(log, r)
	seen := map[string]bool{"": true}
	for line := range strings.Lines(log) {
		offset += len(line)
		line = signature.Normalise(line)
		count, isKnown := l.counts[line]
		if seen[line] || !isKnown && len(l.order) >= mostLines {
			continue
		}
		if !isKnown {
			l.order = append(l.order, line)
		}
		count.Add(r.failed)
		l.ofFailure[line] = l.ofFailure[line] || offset > failureStart
		l.counts[line], seen[line] = count, true
	}
}

func startOfFailure(log string, r result) int {
	start := len(log)
	logged := strings.TrimSpace(signature.Logged.FindString(r.failure.Excerpt))
	for _, words := range []string{logged, r.failure.Message, "panic: ", "fatal error: ", "SIGQUIT: ", "==================\nWARNING"} {
		if at := strings.Index(log, words); r.failed && words != "" && at >= 0 {
			start = min(start, at)
		}
	}
	return start
}

func (l *logLines) onlyInPassing() []string { return l.printedBy(trial.Count{Runs: l.runs.Passes()}) }

func (l *logLines) onlyInFailing() []string {
	return l.printedBy(trial.Count{Failures: l.runs.Failures, Runs: l.runs.Failures})
}

// printedBy returns the first few lines that exactly so many runs printed.
func (l *logLines) printedBy(count trial.Count) []string {
	const shown = 3
	if l.runs.Failures == 0 || l.runs.Passes() == 0 {
		return nil
	}
	lines := slices.DeleteFunc(slices.Clone(l.order), func(line string) bool { return l.counts[line] != count || l.ofFailure[line] })
	return lines[:min(len(lines), shown)]
}
