package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/wholefile"
)

// WritePage saves a document as a page, unless CheckPage refuses the path.
func WritePage(path string, d render.Document) error {
	page, err := d.HTML()
	if err != nil {
		return err
	}
	if err := CheckPage(path); err != nil {
		return err
	}
	return wholefile.Write(path, page)
}

// CheckPage refuses a path that cannot name a file, or at which a page would
// replace anything but an empty file or another of flakelab's pages.
func CheckPage(path string) error {
	if err := obstacleAt(path); err != nil {
		return fmt.Errorf("cannot write a page to %s: %w", path, err)
	}
	return nil
}

func obstacleAt(path string) error {
	info, err := os.Stat(path)
	_, name := filepath.Split(path)
	switch {
	case name == "" || name == "." || name == ".." || err == nil && info.IsDir():
		return errors.New("it names a folder")
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Lstat(path); err == nil {
			return errors.New("it is a link that leads nowhere")
		}
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return nil // a pipe or a device holds nothing to lose, and reading it could block
	default:
		return checkIsPage(path)
	}
}

func checkIsPage(path string) error {
	// Opening it for writing too finds a page that is read-only.
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	// There is room for the carriage returns that git can add on Windows.
	head, err := io.ReadAll(io.LimitReader(file, 2*int64(len(render.PageStart))))
	if err != nil {
		return err
	}
	if len(head) > 0 && !strings.HasPrefix(strings.ReplaceAll(string(head), "\r", ""), render.PageStart) {
		return errors.New("that file is not a page written by flakelab, and would be overwritten; choose another with --html")
	}
	return nil
}
