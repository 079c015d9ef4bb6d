package history

import "strings"

// The marks of a timeline, and their order from the best to the worst.
const (
	markSkipped = '_'
	markPassed  = '.'
	markRetried = '~'
	markFailed  = 'X'

	bestToWorst = string(markSkipped) + string(markPassed) + string(markRetried) + string(markFailed)
)

func timeline(seen []observation) string {
	marks := make([]byte, len(seen))
	for i, o := range seen {
		switch {
		case o.passedOnRetry():
			marks[i] = markRetried
		case o.failures > 0:
			marks[i] = markFailed
		case o.passes > 0:
			marks[i] = markPassed
		default:
			marks[i] = markSkipped
		}
	}
	return string(marks)
}

// Condensed fits a timeline into a width. A mark that stands for several is the worst of them.
func Condensed(timeline string, width int) string {
	marks := []byte(strings.Repeat(string(markSkipped), min(len(timeline), width)))
	for i, mark := range []byte(timeline) {
		at := i * len(marks) / len(timeline)
		if strings.IndexByte(bestToWorst, mark) > strings.IndexByte(bestToWorst, marks[at]) {
			marks[at] = mark
		}
	}
	return string(marks)
}
