package cli

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/view"
)

// newLabProgress is newProgress for a run. On a terminal it also draws the rates so far.
func newLabProgress(w io.Writer) (update lab.Progress, finish func()) {
	if !isTerminal(w) {
		count, finish := newProgress(w, "blocks")
		return func(done, total int, _ *lab.Record) { count(done, total) }, finish
	}
	return newRateBars(w)
}

func newRateBars(w io.Writer) (update lab.Progress, finish func()) {
	display := newDisplay(w)
	count, removeCount := addCounter(display, "blocks")
	rates := &liveLines{display: display}
	var next time.Time
	update = func(done, total int, soFar *lab.Record) {
		count(done, total)
		if start := time.Now(); start.After(next) {
			rates.show(view.Bars(lab.Summarise(soFar)))
			// No block runs meanwhile, so this may take a fiftieth of the run at most.
			next = start.Add(max(redrawEvery, 50*time.Since(start)))
		}
	}
	return update, func() {
		removeCount()
		rates.remove()
		display.Wait()
	}
}

// liveLines are lines of text that a display keeps redrawing.
type liveLines struct {
	display *mpb.Progress
	text    atomic.Pointer[[]string]
	rows    []*mpb.Bar
}

func (l *liveLines) show(lines []string) {
	l.text.Store(&lines)
	for i := len(l.rows); i < len(lines); i++ {
		draw := func(w io.Writer, s decor.Statistics) error {
			lines := *l.text.Load()
			if i >= len(lines) {
				return nil
			}
			// A line that wrapped would not be erased by the next redraw.
			_, err := io.WriteString(w, twwidth.Truncate(lines[i], s.AvailableWidth))
			return err
		}
		if row, err := l.display.Add(0, mpb.BarFillerFunc(draw), mpb.BarFillerTrim()); err == nil {
			l.rows = append(l.rows, row)
		}
	}
}

func (l *liveLines) remove() {
	for _, row := range l.rows {
		row.Abort(true)
	}
}
