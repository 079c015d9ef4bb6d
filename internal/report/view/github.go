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

// mostAnnotations is what GitHub shows of each level in one step.
const mostAnnotations = 10

// annotation is a workflow command that marks a line, or the job.
type annotation struct{ where, title, message string }

// Annotations returns GitHub Actions workflow commands for the job's problems, and then
// for each failed or flaky test.
func Annotations(r *gate.Result) string {
	var problems, packages, failed, flaky, allowed []annotation
	for _, problem := range r.Problems {
		problems = append(problems, annotation{message: problem})
	}
	for _, t := range r.TopLevel() {
		switch {
		case t.Test == gate.PackageTest:
			packages = append(packages, annotationOf(t, r))
		case t.Verdict == gate.Failed:
			failed = append(failed, annotationOf(t, r))
		case t.Allowed:
			allowed = append(allowed, annotationOf(t, r))
		case t.Verdict == gate.Flaky:
			flaky = append(flaky, annotationOf(t, r))
		}
	}
	return commands("error", slices.Concat(problems, packages, failed, flaky)) + commands("warning", allowed)
}

func annotationOf(t *gate.Test, r *gate.Result) annotation {
	const lines = 20
	message := fmt.Sprintf("%s: %d of %s failed. %s", t.Package, t.Failures, render.Count(t.Attempts, "attempt"), t.Why)
	if i := slices.IndexFunc(t.History, func(a gate.Attempt) bool { return a.Output != "" }); i >= 0 {
		message += "\n" + shorten(t.History[i].Output, lines)
	} else if t.Test == gate.PackageTest {
		message += "\n" + shorten(r.GoErrors, lines)
	}
	return annotation{where: t.Where, title: troubleTitle(culprit(t)), message: message}
}

func commands(level string, all []annotation) string {
	if len(all) > mostAnnotations {
		shown := mostAnnotations - 1
		rest := annotation{message: fmt.Sprintf("%d more are in the log and the job's summary.", len(all)-shown)}
		all = append(all[:shown], rest)
	}
	var b strings.Builder
	for _, a := range all {
		command := level
		if a.title != "" {
			command += " " + placeProperties(a.where) + "title=" + commandProperty.Replace(render.Inert(a.title))
		}
		fmt.Fprintf(&b, "::%s::%s\n", command, commandData.Replace(render.Inert(a.message)))
	}
	return b.String()
}

// placeProperties spells a file and a line from the workspace's root.
func placeProperties(where string) string {
	split := strings.LastIndexByte(where, ':')
	if split < 0 {
		return ""
	}
	path, line := where[:split], where[split+1:]
	absolute, _ := filepath.Abs(path)
	if fromRoot, err := filepath.Rel(os.Getenv("GITHUB_WORKSPACE"), absolute); err == nil {
		path = fromRoot
	}
	return fmt.Sprintf("file=%s,line=%s,", commandProperty.Replace(filepath.ToSlash(path)), line)
}

// StepSummary returns the job's summary in Markdown, with the verdict first. It
// stays under GitHub's limit of 1 MiB, over which a summary is dropped whole.
func StepSummary(r *gate.Result, slowest int) []byte {
	const lines, limit = 30, 900 << 10
	d := Gate(r, GateDetail{Lines: lines, Slowest: slowest})
	last := len(d.Sections) - 1
	d.Sections = slices.Concat(d.Sections[last:], d.Sections[:last])
	text := d.Markdown()
	for len(text) > limit && len(d.Sections) > 1 {
		d.Sections, d.Title = d.Sections[:(len(d.Sections)+1)/2], "flakelab test (the log has the rest)"
		text = d.Markdown()
	}
	return bytes.TrimPrefix(text, []byte(render.Marker+"\n"))
}
