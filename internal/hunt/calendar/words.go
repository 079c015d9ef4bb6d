package calendar

import (
	"fmt"
	"time"
)

// Edge names the largest unit of time that begins at an instant: "a new minute".
func Edge(t time.Time) string {
	switch {
	case t.Second() != 0:
		return "a new second"
	case t.Minute() != 0:
		return "a new minute"
	case t.Hour() != 0:
		return "a new hour"
	case t.Day() != 1:
		return "a new day"
	case t.Month() != time.January:
		return "a new month"
	default:
		return "a new year"
	}
}

// Describe says what is special about an instant from Special or Plainer.
func Describe(t time.Time) string {
	const unit = len("a new ")
	second, ordinary := t.Truncate(time.Second), Ordinary(t)
	_, offsetBefore := t.AddDate(0, 0, -1).Zone()
	_, offsetAfter := t.AddDate(0, 0, 1).Zone()
	switch {
	case t.Second() == 59:
		return "the last second of the " + Edge(second.Add(time.Second))[unit:]
	case t.Second() == 0:
		return "the first second of the " + Edge(second)[unit:]
	case offsetBefore != offsetAfter:
		return "within a day of a change to or from summer time"
	case t.Month() == time.February && t.Day() == 29:
		return "29 February"
	case t.Month() == time.August && (t.Day() < 12 || t.Day() > 24): // outside any ordinary week
		return fmt.Sprintf("day %d of a month", t.Day())
	case t.Day() == 1 || t.Day() == 31:
		return t.Format("2 January")
	case t.Weekday() != time.Wednesday:
		return "a " + t.Weekday().String()
	case t.Hour() != ordinary.Hour():
		return fmt.Sprintf("hour %d of the day", t.Hour())
	case t.Minute() != ordinary.Minute():
		return fmt.Sprintf("minute %d of an hour", t.Minute())
	case t.Second() != ordinary.Second():
		return fmt.Sprintf("second %d of a minute", t.Second())
	default:
		return fmt.Sprintf("%d ms into a second", t.Nanosecond()/1e6)
	}
}
