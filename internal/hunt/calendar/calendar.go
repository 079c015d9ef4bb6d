// Package calendar knows the instants at which code that reads the clock tends to
// break, and ordinary ones to compare them with. All are in the future, so that no
// file and no certificate seems to come from a later time.
package calendar

import (
	"slices"
	"time"
)

// Instant is a time, and the zone in which it is special if that is not the machine's.
type Instant struct {
	Time time.Time
	Zone string
}

const (
	// justAfter puts a start early in a second, so that a quick test stays inside it.
	justAfter = 50 * time.Millisecond
	// summerTimeZone changes its clocks on the second Sunday of March and the first of November.
	summerTimeZone = "America/New_York"
)

// Special returns the instants to start a test at. A few stand for many: the last
// second of a year is also that of a month, a day, an hour and a minute.
func Special(now time.Time) []Instant {
	now = now.AddDate(0, 0, 1)
	newYear := NewYear(now)
	isLeapDay := func(t time.Time) bool { return t.Month() == time.February && t.Day() == 29 }
	// From either side, AddDate steps over February or into March.
	endOf := func(month time.Month) time.Time {
		return next(now, func(t time.Time) bool { return t.Month() == month && t.Day() == 31 })
	}
	ordinary := Ordinary(now)
	instants := []Instant{
		{Time: newYear.Add(justAfter - time.Second)}, {Time: newYear.Add(justAfter)},
		{Time: next(now, isLeapDay)}, {Time: endOf(time.January)}, {Time: endOf(time.March)},
		{Time: ordinary.AddDate(0, 0, 3)}, {Time: ordinary.AddDate(0, 0, 4)}, // Saturday and Sunday
	}
	return append(instants, AroundSummerTime(now, -12*time.Hour)...)
}

// AroundSummerTime returns the instants at a distance from the next two changes of the clocks.
func AroundSummerTime(now time.Time, distance time.Duration) (instants []Instant) {
	zone, err := time.LoadLocation(summerTimeZone)
	if err != nil {
		return nil
	}
	// Both changes come at 2 in the morning, which is 7 by UTC in March and 6 in November.
	for _, change := range []struct {
		month          time.Month
		firstDay, hour int
	}{{time.March, 8, 7}, {time.November, 1, 6}} {
		day := next(now.AddDate(0, 0, 2), func(t time.Time) bool {
			return t.Weekday() == time.Sunday && t.Month() == change.month && t.Day() >= change.firstDay && t.Day() < change.firstDay+7
		})
		instant := time.Date(day.Year(), day.Month(), day.Day(), change.hour, 20, 20, 5e8, time.UTC).Add(distance)
		instants = append(instants, Instant{instant.In(zone), summerTimeZone})
	}
	return instants
}

// NewYear returns the next one.
func NewYear(now time.Time) time.Time {
	return time.Date(now.Year()+1, time.January, 1, 0, 0, 0, 0, now.Location())
}

// OrdinarySecond returns the ordinary instant, and others within its second.
func OrdinarySecond(from time.Time) (instants []time.Time) {
	for _, milliseconds := range []time.Duration{0, -250, 250, -450, 450} {
		instants = append(instants, Ordinary(from).Add(milliseconds*time.Millisecond))
	}
	return instants
}

// Ordinary returns an instant, on the day of another or later, that is far from every edge: the middle of
// a second, soon after noon on a Wednesday in the middle of a month.
func Ordinary(after time.Time) time.Time {
	plainMonths := []time.Month{time.January, time.May, time.June, time.July, time.August}
	return next(after, func(t time.Time) bool {
		return t.Weekday() == time.Wednesday && t.Day() >= 12 && t.Day() <= 18 && slices.Contains(plainMonths, t.Month())
	})
}

func next(after time.Time, isWanted func(time.Time) bool) time.Time {
	for day := after.Day(); ; day++ {
		if t := time.Date(after.Year(), after.Month(), day, 12, 20, 20, 5e8, after.Location()); isWanted(t) {
			return t
		}
	}
}

// Plainer returns instants that keep more and more of what is special about one: its
// place in the second, the minute, the hour, the day, the week, and then the month.
func Plainer(t time.Time) (plainer []time.Time) {
	o := Ordinary(t)
	at := func(month time.Month, day, hour, minute, second int) time.Time {
		return time.Date(o.Year(), month, day, hour, minute, second, t.Nanosecond(), t.Location())
	}
	sameWeekday := o.Day() + (int(t.Weekday())-int(o.Weekday())+7)%7
	for _, candidate := range []time.Time{
		at(o.Month(), o.Day(), o.Hour(), o.Minute(), o.Second()),
		at(o.Month(), o.Day(), o.Hour(), o.Minute(), t.Second()),
		at(o.Month(), o.Day(), o.Hour(), t.Minute(), t.Second()),
		at(o.Month(), o.Day(), t.Hour(), t.Minute(), t.Second()),
		at(o.Month(), sameWeekday, o.Hour(), o.Minute(), o.Second()),
		at(time.August, t.Day(), o.Hour(), o.Minute(), o.Second()),
		at(time.August, t.Day(), t.Hour(), t.Minute(), t.Second()),
		time.Date(t.Year(), t.Month(), t.Day(), o.Hour(), o.Minute(), o.Second(), o.Nanosecond(), t.Location()),
	} {
		if !candidate.Equal(o) && !candidate.Equal(t) && !slices.ContainsFunc(plainer, candidate.Equal) {
			plainer = append(plainer, candidate)
		}
	}
	return plainer
}
