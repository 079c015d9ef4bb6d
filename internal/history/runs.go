package history

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	number = regexp.MustCompile(`\d+`)
	serial = regexp.MustCompile(`\b[0-9a-f]{7,}\b|\d+`)
)

// assignJobs guesses each run's matrix job from its path, by taking out what
// changes from build to build. In run-12/java-17.xml the 12 does, since it has
// many siblings and one parent; the 17 has few siblings and many parents.
func (c *collector) assignJobs() {
	parents, siblings := map[string]map[string]bool{}, map[string]map[string]bool{}
	note := func(sets map[string]map[string]bool, key, member string) {
		if sets[key] == nil {
			sets[key] = map[string]bool{}
		}
		sets[key][member] = true
	}
	split := func(r run) []string { return strings.Split(filepath.ToSlash(stem(r.path)), "/") }
	for _, r := range c.runs {
		parts := split(r)
		for i, part := range parts {
			note(parents, part, strings.Join(parts[:i], "/"))
			note(siblings, serial.ReplaceAllString(part, "*"), part)
		}
	}
	filesOfJob := map[string]map[string]bool{}
	for i, r := range c.runs {
		parts := split(r)
		for j, part := range parts {
			if shape := serial.ReplaceAllString(part, "*"); len(parents[part]) < len(siblings[shape]) {
				parts[j] = shape
			}
		}
		c.runs[i].job = strings.Join(parts, "/")
		note(filesOfJob, c.runs[i].job, r.path)
	}
	for i, r := range c.runs {
		if len(filesOfJob[r.job]) == 1 {
			r.job = "" // a name that never recurs is only a name
		}
		c.runs[i].job = cmp.Or(r.namedJob, r.job)
	}
}

// chronology returns each run's place in time.
func (c *collector) chronology() (place []int) {
	timed := !slices.ContainsFunc(c.runs, func(r run) bool { return r.time.IsZero() && !r.empty })
	if !timed && c.result.Runs > 1 {
		c.result.Notes = append(c.result.Notes, "Not every report holds a time, so the runs are in the order of their names.")
	}
	order, names := make([]int, len(c.runs)), make([]string, len(c.runs))
	for i, r := range c.runs {
		// Padding puts build-9 before build-10.
		order[i], names[i] = i, number.ReplaceAllStringFunc(r.path, func(n string) string { return fmt.Sprintf("%020s", n) })
	}
	slices.SortFunc(order, func(a, b int) int {
		if timed && !c.runs[a].time.Equal(c.runs[b].time) {
			return c.runs[a].time.Compare(c.runs[b].time)
		}
		return cmp.Compare(names[a], names[b])
	})
	place = make([]int, len(order))
	for at, i := range order {
		place[i] = at
	}
	return place
}
