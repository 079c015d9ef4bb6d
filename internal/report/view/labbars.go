package view

import (
	"fmt"
	"math"
	"strings"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/stats"
)

// Bars draws the main rates of a run so far, as lines of under 80 columns that
// fit one screen.
func Bars(s *lab.Summary) []string {
	const mostInFull = 2
	if len(s.Experiments) > mostInFull {
		return barsByExperiment(s)
	}
	const labelWidth, barWidth, mostLines = 26, 29, 20
	lines := []string{fmt.Sprintf("%*s %s rate (95%% interval)", labelWidth, "", scale(barWidth))}
	for _, e := range s.Experiments {
		o := e.Overview()
		if len(s.Experiments) > 1 {
			lines = append(lines, e.Name)
		}
		for _, r := range append(lab.AtHighestGOMAXPROCS(e.Of(e.Variants()[0])), o.Tempting, o.Fixed) {
			if r != nil && r.Rows == nil && len(lines) < mostLines {
				label := fmt.Sprintf("%s, %s", r.Variant, r.Load)
				lines = append(lines, fmt.Sprintf("%-*.*s %s %s", labelWidth, labelWidth, label, bar(r, barWidth), rateWithInterval(r.Estimate)))
			}
		}
	}
	return lines
}

func barsByExperiment(s *lab.Summary) []string {
	const barWidth, format = 21, "%-12s  %-21s %-9s  %-21s %s"
	lines := []string{fmt.Sprintf(format, "flaky", scale(barWidth), "idle", scale(barWidth), "loaded")}
	rate := func(r *lab.Result) string {
		if r == nil {
			return ""
		}
		return stats.Percent(r.Rate)
	}
	for _, e := range s.Experiments {
		if o := e.Overview(); e.Subject.Columns == nil {
			lines = append(lines, fmt.Sprintf(format, e.Name, bar(o.Idle, barWidth), rate(o.Idle), bar(o.Loaded, barWidth), rate(o.Loaded)))
		}
	}
	return lines
}

func scale(width int) string { return fmt.Sprintf("%-*s100%%", width-len("100%"), "0%") }

// bar draws a rate as a dot and its interval as a line, on a scale from 0 to 1.
func bar(r *lab.Result, width int) string {
	if r == nil {
		return ""
	}
	place := func(rate float64) int { return int(math.Round(rate * float64(width-1))) }
	low, rate, high := place(r.Low), place(r.Rate), place(r.High)
	return strings.Repeat("·", low) + strings.Repeat("━", rate-low) + "●" + strings.Repeat("━", high-rate) + strings.Repeat("·", width-1-high)
}
