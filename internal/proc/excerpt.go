package proc

import (
	"fmt"
	"strings"
)

// Excerpt is a writer that keeps the start and the end of what it is given, so
// that a child which prints without end costs bounded memory.
type Excerpt struct {
	half       int
	head, tail []byte
	total      int64
}

// NewExcerpt returns an Excerpt that keeps about limit bytes.
func NewExcerpt(limit int) *Excerpt { return &Excerpt{half: limit / 2} }

func (e *Excerpt) Write(p []byte) (int, error) {
	e.total += int64(len(p))
	n := min(len(p), e.half-len(e.head))
	e.head = append(e.head, p[:n]...)
	rest := p[n:]
	e.tail = append(e.tail, rest[max(0, len(rest)-e.half):]...)
	if len(e.tail) > 2*e.half {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-e.half:]...)
	}
	return len(p), nil
}

// String returns the kept text as valid UTF-8, with a line where some was cut.
func (e *Excerpt) String() string {
	tail := e.tail[max(0, len(e.tail)-e.half):]
	gap := ""
	if cut := e.total - int64(len(e.head)+len(tail)); cut > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", cut)
	}
	return strings.ToValidUTF8(string(e.head)+gap+string(tail), "\uFFFD")
}
