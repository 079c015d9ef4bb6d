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
}

func (l *logLines) add(r result, test string) {
	const mostLines = 5000
	if !r.failed && !r.OK() {
		return // it failed in some other way
	}
	l.runs.Add(r.failed)
	if l.counts == nil {
		l.counts = map[string]trial.Count{}
	}
	// From the assertion or the crash on, the lines are the failure itself.
	log := r.Results[test].Log
	for _, start := range []string{r.failure.Message, "panic: ", "fatal error: ", "SIGQUIT: ", "==================\n"} {
		if at := strings.Index(log, start); r.failed && start != "" && at >= 0 {
			log = log[:strings.LastIndexByte(log[:at], '\n')+1]
		}
	}
	if logged := signature.Logged.FindString(r.failure.Excerpt); logged != "" {
		log, _, _ = strings.Cut(log, strings.TrimSpace(logged))
	}
	seen := map[string]bool{"": true}
	for line := range strings.Lines(log) {
		line = signature.Normalise(line)
		count, isKnown := l.counts[line]
		if seen[line] || !isKnown && len(l.order) >= mostLines {
			continue
		}
		if !isKnown {
			l.order = append(l.order, line)
		}
		count.Add(r.failed)
		l.counts[line], seen[line] = count, true
	}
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
	lines := slices.DeleteFunc(slices.Clone(l.order), func(line string) bool { return l.counts[line] != count })
	return lines[:min(len(lines), shown)]
}
