// Package view turns the results of each job into documents, which package
// render then gives a form, and into the formats that CI systems read.
package view

import (
	"fmt"
	"slices"
	"strings"
)

// shorten keeps the first and the last lines of a text.
func shorten(s string, limit int) string {
	lines := strings.Split(strings.TrimRight(s, "\n"), "\n")
	if len(lines) > limit {
		gap := fmt.Sprintf("[%d more lines]", len(lines)-limit+1)
		lines = slices.Concat(lines[:limit/2], []string{gap}, lines[len(lines)-(limit-limit/2-1):])
	}
	return strings.Join(lines, "\n")
}
