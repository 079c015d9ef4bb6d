package view

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gate"
	"github.com/flakelab/flakelab/internal/report/render"
)

var (
	commandData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations returns GitHub Actions workflow commands that mark each failed or
// flaky test in the source. Paths are given from the workspace's root.
func Annotations(r *gate.Result) string {
	const lines = 20
	var b strings.Builder
	for _, t := range r.Tests {
		if t.Verdict != gate.Failed && t.Verdict != gate.Flaky {
			continue
		}
		level, place := "error", ""
		if t.Allowed {
			level = "warning"
		}
		if split := strings.LastIndexByte(t.Where, ':'); split > 0 {
			path, _ := filepath.Abs(t.Where[:split])
			if rel, err := filepath.Rel(os.Getenv("GITHUB_WORKSPACE"), path); err == nil {
				path = rel
			} else {
				path = t.Where[:split]
			}
			place = fmt.Sprintf("file=%s,line=%s,", commandProperty.Replace(filepath.ToSlash(path)), t.Where[split+1:])
		}
		message := fmt.Sprintf("%s: %d of %s failed. %s", t.Package, t.Failures, render.Count(t.Attempts, "attempt"), t.Why)
		if i := slices.IndexFunc(t.History, func(a gate.Attempt) bool { return a.Output != "" }); i >= 0 {
			message += "\n" + shorten(t.History[i].Output, lines)
		}
		fmt.Fprintf(&b, "::%s %stitle=%s::%s\n",
			level, place, commandProperty.Replace(troubleTitle(t)), commandData.Replace(render.Printable(message)))
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(&b, "::error::%s\n", commandData.Replace(problem))
	}
	return b.String()
}

// StepSummary returns the job's summary in Markdown, with the verdict first. It
// stays under GitHub's limit of 1 MiB, over which a summary is dropped whole.
func StepSummary(r *gate.Result) []byte {
	const lines, limit = 30, 900 << 10
	d := Gate(r, lines)
	last := len(d.Sections) - 1
	d.Sections = slices.Concat(d.Sections[last:], d.Sections[:last])
	text := d.Markdown()
	for len(text) > limit && len(d.Sections) > 1 {
		d.Sections, d.Title = d.Sections[:(len(d.Sections)+1)/2], "flakelab test (the log has the rest)"
		text = d.Markdown()
	}
	return bytes.TrimPrefix(text, []byte(render.Marker+"\n"))
}
