package history

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/signature"
)

// logLine is a line of a file, without what a CI system has put in front of it.
type logLine struct {
	// job is set by gh run view --log, which joins the logs of a run's jobs.
	job   string
	stamp string
	text  []byte
	// continues is set if GitLab has broken the line before this piece.
	continues bool
}

var (
	// The job and the step; the time, which Jenkins puts in brackets; and GitLab's stream.
	stampedLine = regexp.MustCompile(`^(?:([^\t]+)\t[^\t]*\t)?\x{FEFF}?\[?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)\]?(?: [0-9a-f]{2}[OE]([ +]|$)| |$)`)
	// GitHub marks the lines that a problem matcher has taken, and Docker numbers its steps.
	lineMark = regexp.MustCompile(`^(##\[(error|warning|notice|group)\]|#\d+ \d+\.\d+ )`)
)

func parseLogLine(line []byte) logLine {
	l := logLine{text: bytes.TrimRight(line, "\r\n")}
	if bytes.HasPrefix(l.text, []byte(`{"`)) {
		return l // which spares most lines of most files the patterns below
	}
	if m := stampedLine.FindSubmatch(l.text); m != nil {
		l.job, l.stamp, l.continues, l.text = string(m[1]), string(m[2]), string(m[3]) == "+", l.text[len(m[0]):]
	}
	if bytes.IndexByte(l.text, '\x1b') >= 0 {
		l.text = signature.TerminalEscape.ReplaceAll(l.text, nil)
	}
	if bytes.HasPrefix(l.text, []byte("#")) {
		l.text = l.text[len(lineMark.Find(l.text)):]
	}
	return l
}

func (l logLine) time() time.Time {
	t, _ := time.Parse(time.RFC3339Nano, l.stamp) // the zero time stands for none
	return t
}

// jobLogs gives each line to the log of its job.
type jobLogs struct {
	byJob map[string]*goLog
	// xml has the reports that each job has printed. Such a job is in byJob too.
	xml map[string]*report
	// pending is the latest line, which the next may continue.
	pending    logLine
	hasPending bool
	failures   *failureList // if they are kept
}

// takeLine also ends a line at a lone carriage return, with which GitLab hides its section marks.
func (j *jobLogs) takeLine(text []byte) {
	job := ""
	for piece := range bytes.SplitSeq(bytes.TrimRight(text, "\r\n"), []byte("\r")) {
		line := parseLogLine(piece)
		job = cmp.Or(line.job, job)
		line.job = job
		j.take(line)
	}
}

func (j *jobLogs) take(line logLine) {
	if line.continues && len(j.pending.text) < maxToken {
		j.pending.text = append(j.pending.text, line.text...)
		return
	}
	j.flush()
	line.text = append(j.pending.text[:0], line.text...)
	j.pending, j.hasPending = line, true
}

func (j *jobLogs) flush() {
	if !j.hasPending {
		return
	}
	j.of(j.pending.job).take(j.pending)
	j.hasPending = false
}

func (j *jobLogs) of(job string) *goLog {
	if j.byJob[job] == nil {
		j.byJob[job] = newGoLog(j.failures)
	}
	return j.byJob[job]
}

// takeXML reads the report whose root begins at line[start], and leaves what follows it unread.
func (j *jobLogs) takeXML(line []byte, start int, lines *lineReader) error {
	source := &lenient{lines: lines, first: parseLogLine(line)}
	// What follows the root on its last line needs this to stay in its job.
	prefix := bytes.Clone(stampedLine.Find(line))
	job := source.first.job
	if j.xml[job] == nil {
		j.xml[job] = newReport()
	}
	j.xml[job].sawTime(source.first.time())
	source.mend(line[start:])
	err := j.xml[job].readXML(source, j.failures)
	if source.mended.Len() > 0 {
		lines.unread = slices.Concat(prefix, source.mended.Bytes())
	}
	return err
}

// isAmidResults reports whether XML that comes now would be the output of a test.
func (j *jobLogs) isAmidResults(job string) bool {
	j.flush()
	g := j.of(job)
	return len(g.events.open) > 0 || g.text.open[""] != nil && !g.text.open[""].isEmpty()
}

func (j *jobLogs) hasResults() bool {
	j.flush()
	for _, g := range j.byJob {
		if g.events.hasResults || g.text.hasResults {
			return true
		}
	}
	return len(j.xml) > 0
}

func (j *jobLogs) reports() (reports []*report, err error) {
	j.flush()
	for _, job := range slices.Sorted(maps.Keys(j.byJob)) {
		r, unreadable := j.byJob[job].report()
		err = cmp.Or(err, unreadable)
		if xml := j.xml[job]; xml != nil {
			r = xml.withLog(r)
		}
		if r != nil {
			r.job, reports = job, append(reports, r)
		}
	}
	if reports == nil {
		return nil, cmp.Or(err, errNoReport)
	}
	return reports, nil
}
