// Package directive reads and writes the comments that set the policy for a test:
//
//	//flakelab:retry 3
//	//flakelab:quarantine subtest=upload until=2027-03-01 the reason
package directive

import (
	"errors"
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// MaxAttempts bounds --attempts and //flakelab:retry.
const MaxAttempts = 100

const (
	retryWord      = "//flakelab:retry"
	quarantineWord = "//flakelab:quarantine"
)

// Set is what the comments above one test function say.
type Set struct {
	// Attempts is zero without a retry directive.
	Attempts    int
	Quarantines []Quarantine
}

// Quarantine takes a test, or one of its subtests, out of the job.
type Quarantine struct {
	// Subtest is the name below the test, as go test reports it. It is empty for the whole test.
	Subtest string
	// Until is the last day, if there is one.
	Until  time.Time
	Reason string
	// At is where the comment begins.
	At token.Position
}

// NameIn returns the full name of what is quarantined in a test.
func (q Quarantine) NameIn(test string) string {
	if q.Subtest == "" {
		return test
	}
	return test + "/" + q.Subtest
}

// HasExpired reports whether the last day is over, in UTC.
func (q Quarantine) HasExpired(now time.Time) bool {
	return !q.Until.IsZero() && !now.Before(q.Until.AddDate(0, 0, 1))
}

// LastDay spells Until, or is empty.
func (q Quarantine) LastDay() string {
	if q.Until.IsZero() {
		return ""
	}
	return q.Until.Format(time.DateOnly)
}

// Comment spells the directive.
func (q Quarantine) Comment() string {
	words := []string{quarantineWord}
	if q.Subtest != "" {
		words = append(words, "subtest="+q.Subtest)
	}
	if !q.Until.IsZero() {
		words = append(words, "until="+q.LastDay())
	}
	return strings.Join(append(words, strings.Fields(q.Reason)...), " ")
}

// add takes in one comment.
func (s *Set) add(comment string, at token.Position) error {
	words := strings.Fields(comment)
	switch words[0] {
	case retryWord:
		if s.Attempts > 0 {
			return errors.New(retryWord + " is given twice")
		}
		if len(words) > 1 {
			s.Attempts, _ = strconv.Atoi(words[1])
		}
		if s.Attempts < 1 || s.Attempts > MaxAttempts {
			return fmt.Errorf("%s needs a number of attempts from 1 to %d", retryWord, MaxAttempts)
		}
		return nil
	case quarantineWord:
		q, err := parseQuarantine(words[1:])
		if err != nil {
			return err
		}
		if slices.ContainsFunc(s.Quarantines, func(other Quarantine) bool { return other.Subtest == q.Subtest }) {
			return errors.New(quarantineWord + " is given twice")
		}
		q.At = at
		s.Quarantines = append(s.Quarantines, q)
		return nil
	default:
		return fmt.Errorf("%q is no directive; write %s N or %s [subtest=NAME] [until=DATE] reason", comment, retryWord, quarantineWord)
	}
}

// A date that was taken for part of the reason would never expire, and with a subtest
// taken so, the whole test would be left out.
var (
	strayDate    = regexp.MustCompile(`(?i)^(until\W*|\w+[=:])\d{4}-\d+-\d+|until=`)
	straySubtest = regexp.MustCompile(`(?i)^sub[\w-]*=|subtests?=`)
)

func parseQuarantine(words []string) (q Quarantine, err error) {
	for ; len(words) > 0; words = words[1:] {
		if date, isDate := strings.CutPrefix(words[0], "until="); isDate && q.Until.IsZero() {
			if q.Until, err = time.Parse(time.DateOnly, date); err != nil {
				return q, fmt.Errorf("until=%s is not a date such as 2027-03-01", date)
			}
		} else if name, isName := strings.CutPrefix(words[0], "subtest="); isName && name != "" && q.Subtest == "" {
			q.Subtest = name
		} else {
			break
		}
	}
	q.Reason = strings.Join(words, " ")
	switch {
	case q.Reason == "":
		return q, errors.New(quarantineWord + " needs a reason")
	case strayDate.MatchString(q.Reason):
		return q, errors.New("the end of a quarantine is written until=2027-03-01, before the reason")
	case straySubtest.MatchString(q.Reason):
		return q, errors.New("a quarantine names one subtest, as subtest=NAME before the reason")
	case strings.ContainsAny(q.Subtest[:min(1, len(q.Subtest))], `"'`) && !strings.HasSuffix(q.Subtest[1:], q.Subtest[:1]):
		return q, errors.New("a subtest is named as go test reports it: without quotes, and with _ for each space")
	}
	return q, nil
}
