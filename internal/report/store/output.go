package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/flakelab/flakelab/internal/report/render"
	"github.com/flakelab/flakelab/internal/wholefile"
)

// Kind is a kind of output file. An output replaces only an empty file or one of its own kind.
type Kind struct {
	name, flag string
	start      *regexp.Regexp
}

// The kinds, each known by how it starts.
var (
	Page    = Kind{"a page written by flakelab", "--html", regexp.MustCompile(`^` + regexp.QuoteMeta(render.PageStart))}
	Slides  = Kind{"a deck of slides written by flakelab", "--out", regexp.MustCompile(`^` + regexp.QuoteMeta(render.DeckStart))}
	JUnit   = Kind{"a JUnit report", "--junit", regexp.MustCompile(`^\s*(<[?!][^>]*>\s*)*<testsuites?[\s>/]`)}
	Events  = Kind{"the output of go test -json", "--jsonfile", regexp.MustCompile(`^\{[^\n]*"Action":"`)}
	SARIF   = Kind{"a SARIF file", "--sarif", regexp.MustCompile(`^\s*\{[^\[]*"\$schema": *"[^"]*sarif`)}
	Profile = Kind{"a coverage profile", "-coverprofile", regexp.MustCompile(`^mode: \w+\n`)}
)

// WritePage saves a document as a page, unless Check refuses the path.
func WritePage(path string, d render.Document) error {
	page, err := d.HTML()
	if err != nil {
		return err
	}
	return Page.Write(path, page)
}

// Write saves an output whole, unless Check refuses the path.
func (k Kind) Write(path string, data []byte) error {
	if err := k.Check(path); err != nil {
		return err
	}
	return wholefile.Write(path, data)
}

// Check refuses a path that cannot name a file, or that holds a file of another kind.
func (k Kind) Check(path string) error {
	if err := k.obstacleAt(path); err != nil {
		return fmt.Errorf("cannot write to %s: %w", path, err)
	}
	return nil
}

func (k Kind) obstacleAt(path string) error {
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
		return k.checkContent(path)
	}
}

func (k Kind) checkContent(path string) error {
	// Opening it for writing too finds a file that is read-only.
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	const headSize = 4 << 10
	head, err := io.ReadAll(io.LimitReader(file, headSize))
	if err != nil {
		return err
	}
	// git can add carriage returns on Windows, and an editor a byte-order mark.
	text := strings.ReplaceAll(strings.TrimPrefix(string(head), "\uFEFF"), "\r", "")
	if len(head) > 0 && !k.start.MatchString(text) {
		return fmt.Errorf("that file is not %s, and would be overwritten; choose another with %s", k.name, k.flag)
	}
	return nil
}

// Stream is an output that grows. An earlier file stays until the first write.
type Stream struct {
	Path string
	file *os.File
}

func (s *Stream) Write(data []byte) (n int, err error) {
	if s.file == nil {
		if err := os.MkdirAll(filepath.Dir(s.Path), 0o755); err != nil {
			return 0, err
		}
		if s.file, err = os.Create(s.Path); err != nil {
			return 0, err
		}
	}
	return s.file.Write(data)
}

// Close closes the file, if there is one.
func (s *Stream) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
