package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/flakelab/flakelab/internal/report/store"
)

// outputs checks the files that one command is to write, before the work is done.
type outputs struct{ paths []string }

// check refuses a path, if one is named, at which an output could not be saved, or
// would replace a file of another kind or another output.
func (o *outputs) check(kind store.Kind, path string) error {
	if path == "" {
		return nil
	}
	if err := kind.Check(path); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil // a device can take several
	}
	for _, other := range o.paths {
		if isSameFile(path, other) {
			return fmt.Errorf("cannot write two outputs to %s", path)
		}
	}
	o.paths = append(o.paths, path)
	// A link is written through. Any other file is first made beside its path.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	return checkWritable(filepath.Dir(path))
}

// isSameFile works for files that do not exist yet, too.
func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return filepath.Base(a) == filepath.Base(b) && (a == b || isSameFile(filepath.Dir(a), filepath.Dir(b)))
}

// checkWritable refuses a folder that results could not be saved in. It leaves nothing behind.
func checkWritable(dir string) error {
	existing := dir
	for _, err := os.Stat(existing); err != nil && filepath.Dir(existing) != existing; _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	probe, err := os.MkdirTemp(existing, ".flakelab")
	if err != nil {
		return fmt.Errorf("cannot write results to %s: %w", dir, err)
	}
	return os.Remove(probe)
}
