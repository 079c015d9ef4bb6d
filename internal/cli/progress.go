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

// plainEvery is the least time between two progress lines in a log.
const plainEvery = 15 * time.Second

// newProgress returns a bar on a terminal, and sparse plain lines elsewhere.
func newProgress(w io.Writer, unit string) (update func(done, total int), finish func()) {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		last := time.Now()
		return func(done, total int) {
			if time.Since(last) >= plainEvery {
				last = time.Now()
				fmt.Fprintf(w, "%d of %d %s\n", done, total, unit)
			}
		}, func() {}
	}
	return newBar(w, unit)
}

// newBar draws nothing before the first update, since a redraw would erase the
// warnings that come while the work is prepared.
func newBar(w io.Writer, unit string) (update func(done, total int), finish func()) {
	// Redrawing is load too, so it is kept slow.
	bars := mpb.New(mpb.WithOutput(w), mpb.WithWidth(40), mpb.WithRefreshRate(300*time.Millisecond))
	theBar := sync.OnceValue(func() *mpb.Bar {
		return bars.AddBar(0,
			mpb.PrependDecorators(decor.CountersNoUnit("%d of %d "+unit)),
			mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_MMSS)))
	})
	return func(done, total int) {
			theBar().SetTotal(int64(total), false)
			theBar().SetCurrent(int64(done))
		}, func() {
			theBar().Abort(true)
			bars.Wait()
		}
}
