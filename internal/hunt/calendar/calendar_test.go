package calendar

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/testkit"
)

func TestEveryInstantIsAheadAndHasItsName(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		now := time.Unix(rapid.Int64Range(1.7e9, 4e9).Draw(r, "now"), 0).UTC()
		var names []string
		for _, instant := range Special(now) {
			if !instant.Time.After(now) {
				r.Fatalf("%v is not ahead", instant.Time)
			}
			names = append(names, Describe(instant.Time))
		}
		want := []string{"the last second of the year", "the first second of the year", "29 February", "31 January", "31 March", "a Saturday", "a Sunday"}
		for range names[len(want):] { // which a machine without zones lacks
			want = append(want, "within a day of a change to or from summer time")
		}
		if !slices.Equal(names, want) {
			r.Fatalf("got %q", names)
		}
	})
}

func TestPlainerInstantsKeepMoreAndMore(t *testing.T) {
	var edges []string
	for _, instant := range Plainer(time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC)) {
		edges = append(edges, Edge(instant))
	}
	testkit.Equal(t, edges[:4], []string{"a new second", "a new minute", "a new hour", "a new day"})
	testkit.Equal(t, slices.Contains(edges, "a new month"), true)
}

func TestAnyInstantIsNamedByTheLargestUnitThatItKeeps(t *testing.T) {
	var names []string
	for _, instant := range Plainer(time.Date(2031, 3, 7, 9, 41, 58, 43e6, time.UTC)) {
		names = append(names, Describe(instant))
	}
	testkit.Equal(t, names[:6], []string{
		"43 ms into a second", "second 58 of a minute", "minute 41 of an hour", "hour 9 of the day", "a Friday", "day 7 of a month",
	})
}
