package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

const (
	// plainEvery is the least time between two progress lines in a log.
	plainEvery = 15 * time.Second
	// Redrawing is load too, so it is kept slow.
	redrawEvery = 300 * time.Millisecond
)

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// newProgress returns a bar on a terminal, and sparse plain lines elsewhere.
func newProgress(w io.Writer, unit string) (update func(done, total int), finish func()) {
	if !isTerminal(w) {
		last := time.Now()
		return func(done, total int) {
			if time.Since(last) >= plainEvery {
				last = time.Now()
				fmt.Fprintf(w, "%d of %d %s\n", done, total, unit)
			}
		}, func() {}
	}
	display := newDisplay(w)
	update, remove := addCounter(display, unit)
	return update, func() {
		remove()
		display.Wait()
	}
}

func newDisplay(w io.Writer) *mpb.Progress {
	return mpb.New(mpb.WithOutput(w), mpb.WithRefreshRate(redrawEvery))
}

// addCounter draws nothing before the first update, since a redraw would erase the
// warnings that come while the work is prepared.
func addCounter(display *mpb.Progress, unit string) (update func(done, total int), remove func()) {
	counter := sync.OnceValue(func() *mpb.Bar {
		return display.AddBar(0, mpb.BarWidth(40),
			mpb.PrependDecorators(decor.CountersNoUnit("%d of %d "+unit)),
			mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_MMSS)))
	})
	update = func(done, total int) {
		counter().SetTotal(int64(total), false)
		counter().SetCurrent(int64(done))
	}
	return update, func() { counter().Abort(true) }
}
