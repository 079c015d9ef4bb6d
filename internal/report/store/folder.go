// Package store keeps result folders: it locks one, holds the record of a run
// in it, and publishes the files of a report there.
package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/flakelab/flakelab/internal/lab"
	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/wholefile"
)

// Folder is a result folder that this process alone may write. It never
// changes a file that flakelab did not write.
type Folder struct {
	Dir     string
	lock    *flock.Flock
	created bool
	// recording is where this run's record is: Dir, or a folder inside it if
	// Dir holds an earlier result.
	recording string
}

// OpenFolder makes, locks and checks dir. With no dir, it makes a new dated
// folder in the working directory. The caller must call Close.
func OpenFolder(dir string) (*Folder, error) {
	f := &Folder{Dir: dir}
	var err error
	if dir == "" {
		f.Dir, err = newDated("flakelab-")
		f.created = true
	} else if _, missing := os.Stat(dir); missing != nil {
		err = os.MkdirAll(dir, 0o755)
		f.created = true
	}
	if err == nil {
		err = f.acquire()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write results to %s: %w", f.Dir, err)
	}
	for _, name := range []string{lab.RecordName, "README.md", "index.html", "summary.json", "summary.csv"} {
		if err := checkOurs(filepath.Join(f.Dir, name)); err != nil {
			f.Close()
			return nil, err
		}
	}
	return f, nil
}

func newDated(prefix string) (string, error) {
	base := prefix + time.Now().Format("2006-01-02-150405")
	for dir, n := base, 2; ; dir, n = fmt.Sprintf("%s-%d", base, n), n+1 {
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

func (f *Folder) acquire() error {
	f.lock = flock.New(filepath.Join(f.Dir, ".flakelab.lock"))
	locked, err := f.lock.TryLock()
	if err != nil {
		return err
	}
	// The last holder may have removed the file between our opening and locking it.
	held, _ := f.lock.Stat()
	current, _ := os.Stat(f.lock.Path())
	if !locked || !os.SameFile(held, current) {
		_ = f.lock.Unlock()
		return errors.New("another flakelab is using that folder")
	}
	return nil
}

var ourFirstBytes = regexp.MustCompile(render.Marker + `|"format": ?\d+,\s*"flakelab":|` + csvHeader[:40])

func checkOurs(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 256))
	// Without its zeros, UTF-16 text matches too.
	if err == nil && len(head) > 0 && !ourFirstBytes.Match(bytes.ReplaceAll(head, []byte{0}, nil)) {
		return fmt.Errorf("%s was not written by flakelab and would be overwritten; choose another folder with --out", path)
	}
	return err
}

// NewRecord creates the record of a new run, beside an earlier one if there is one.
func (f *Folder) NewRecord() (*os.File, error) {
	f.recording = f.Dir
	for _, name := range []string{lab.RecordName, "summary.json"} {
		if _, err := os.Stat(filepath.Join(f.Dir, name)); err == nil && f.recording == f.Dir {
			if f.recording, err = newDated(filepath.Join(f.Dir, "unfinished-")); err != nil {
				return nil, err
			}
		}
	}
	return os.Create(filepath.Join(f.recording, lab.RecordName))
}

// DiscardRecord removes a new record in which nothing was measured.
func (f *Folder) DiscardRecord() {
	_ = os.Remove(filepath.Join(f.recording, lab.RecordName))
	if f.recording != f.Dir {
		_ = os.Remove(f.recording)
	}
}

// Publish writes a report and returns the folder that holds it. Only a complete
// run takes the place of an earlier result.
func (f *Folder) Publish(files Files, complete bool) (string, error) {
	beside := f.recording != "" && f.recording != f.Dir
	if beside && !complete {
		return f.recording, files.write(f.recording)
	}
	// The record goes first: the rest can be rebuilt from it.
	if beside {
		if err := os.Rename(filepath.Join(f.recording, lab.RecordName), filepath.Join(f.Dir, lab.RecordName)); err != nil {
			return "", err
		}
		_ = os.Remove(f.recording)
	}
	return f.Dir, files.write(f.Dir)
}

func (files Files) write(dir string) error {
	old, _ := os.ReadDir(filepath.Join(dir, "plots"))
	for _, entry := range old {
		path := filepath.Join(dir, "plots", entry.Name())
		text, _ := os.ReadFile(path)
		if bytes.HasPrefix(text, []byte(render.Marker)) && files["plots/"+entry.Name()] == nil {
			_ = os.Remove(path)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, name)
		if err := checkOurs(path); err != nil {
			return err
		}
		if err := wholefile.Write(path, files[name]); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the folder, and removes it if it is new and still empty.
func (f *Folder) Close() {
	removed := os.Remove(f.lock.Path()) == nil
	_ = f.lock.Unlock()
	if !removed { // Windows cannot remove an open file
		_ = os.Remove(f.lock.Path())
	}
	if f.created {
		_ = os.Remove(f.Dir)
	}
}
