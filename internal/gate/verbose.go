package gate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// heldInMemory bounds what a package that waits for its turn keeps outside its file.
const heldInMemory = 64 << 10

// transcript is the output of one process that has not been shown.
type transcript struct {
	// file holds what came before recent, if anything did.
	file   string
	recent []byte
	// ended is set once the process has.
	ended *Ended
}

// verboseOutput shows all output, for -v. As go test does, it keeps each package's
// together: one is shown live, and the others are held back until that has ended.
type verboseOutput struct {
	progress Progress
	lines    lineWriter
	dir      string
	files    int
	live     *transcript
	waiting  []*transcript
	// err is set if output has been lost.
	err error
}

func newVerboseOutput(progress Progress, dir string) *verboseOutput {
	return &verboseOutput{progress: progress, lines: lineWriter{take: progress.Printed}, dir: dir}
}

func (v *verboseOutput) write(t *transcript, text string) {
	v.enter(t)
	if t == v.live {
		_, _ = v.lines.Write([]byte(text))
		return
	}
	t.recent = append(t.recent, text...)
	if len(t.recent) > heldInMemory {
		v.noteLoss(v.moveToFile(t))
	}
}

// end tells Progress that a package has ended, once all its output has been shown.
func (v *verboseOutput) end(t *transcript, ended Ended) {
	v.enter(t)
	t.ended = &ended
	for v.live != nil && v.live.ended != nil {
		v.showNext()
	}
}

// close shows what is still held back, as it is when a job was stopped.
func (v *verboseOutput) close() error {
	for v.live != nil {
		v.showNext()
	}
	return v.err
}

func (v *verboseOutput) enter(t *transcript) {
	if v.live == nil {
		v.live = t
	} else if t != v.live && !slices.Contains(v.waiting, t) {
		v.waiting = append(v.waiting, t)
	}
}

// showNext leaves the live package. One that has ended goes next, since it delays no other.
func (v *verboseOutput) showNext() {
	v.lines.flush()
	if v.live.ended != nil {
		v.progress.PackageEnded(*v.live.ended)
	}
	if len(v.waiting) == 0 {
		v.live = nil
		return
	}
	next := max(0, slices.IndexFunc(v.waiting, func(t *transcript) bool { return t.ended != nil }))
	v.live = v.waiting[next]
	v.waiting = slices.Delete(v.waiting, next, next+1)
	if v.live.file != "" {
		v.noteLoss(v.showFile(v.live.file))
	}
	_, _ = v.lines.Write(v.live.recent)
	v.live.recent = nil
}

// moveToFile leaves no file open, since any number of packages can be waiting.
func (v *verboseOutput) moveToFile(t *transcript) error {
	if t.file == "" {
		v.files++
		t.file = filepath.Join(v.dir, fmt.Sprint("output", v.files))
	}
	text := t.recent
	t.recent = t.recent[:0]
	file, err := os.OpenFile(t.file, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

func (v *verboseOutput) showFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(&v.lines, file)
	return errors.Join(err, file.Close(), os.Remove(path))
}

func (v *verboseOutput) noteLoss(err error) {
	if err != nil && v.err == nil {
		v.err = fmt.Errorf("some output of -v was lost while it waited for another package's: %w", err)
	}
}
