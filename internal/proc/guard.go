package proc

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// owner names the environment variable that tags this process's descendants.
// It is unique, so the children of a nested flakelab carry both tags.
var owner = "FLAKELAB_CHILD_" + rand.Text()[:12]

// The guard reads one line for each thing to clean up ("+group 12", "+process 13",
// "+dir /x") and for each that no longer needs it ("-group 12"). Its input closes when
// flakelab ends, which the kernel sees to however that happens.
var (
	guardRole  = NewRole("guard", serveGuard)
	guardInput io.WriteCloser
	startGuard = sync.OnceValue(func() (err error) {
		args := guardRole.Args(owner)
		cmd := exec.Command(args[0], args[1:]...)
		cmd.SysProcAttr = guardAttributes()
		if guardInput, err = cmd.StdinPipe(); err == nil {
			err = cmd.Start()
		}
		if err != nil {
			return fmt.Errorf("starting the clean-up process: %w", err)
		}
		return nil
	})
)

func tellGuard(verb, what string) {
	_, _ = fmt.Fprintf(guardInput, "%s %q\n", verb, what)
}

func serveGuard(args []string) error {
	signal.Ignore(guardIgnores...)
	pending := map[string]map[string]bool{"group": {}, "process": {}, "dir": {}}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		verb, quoted, _ := strings.Cut(lines.Text(), " ")
		what, err := strconv.Unquote(quoted)
		if err != nil {
			continue
		}
		if verb[0] == '+' {
			pending[verb[1:]][what] = true
		} else {
			delete(pending[verb[1:]], what)
		}
	}
	for id := range pending["group"] {
		killGroup(id)
	}
	for id := range pending["process"] {
		killProcess(id)
	}
	killTagged(args[0] + "=")
	for dir := range pending["dir"] {
		// A killed process may still be finishing a write there.
		for try := 0; RemoveAll(dir) != nil && try < 10; try++ {
			time.Sleep(100 * time.Millisecond)
		}
	}
	return nil
}

// TempDir makes a private temporary folder that is removed even if flakelab is
// killed. The caller calls remove when it is done with it.
func TempDir() (dir string, remove func(), err error) { return TempDirIn("") }

// TempDirIn is TempDir in a given folder, or with "" in the usual one.
func TempDirIn(parent string) (dir string, remove func(), err error) {
	return guarded(func() (string, error) { return os.MkdirTemp(parent, "flakelab") })
}

// StableTempDir is TempDir for a folder whose path should be the same each time
// for one key, as Go's build cache needs. If that path is taken, it takes the next.
func StableTempDir(key string) (dir string, remove func(), err error) {
	return guarded(func() (string, error) {
		for number := crc32.ChecksumIEEE([]byte(key)); ; number++ {
			dir := filepath.Join(os.TempDir(), fmt.Sprint("flakelab", number))
			if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
				return dir, err
			}
		}
	})
}

func guarded(mkdir func() (string, error)) (dir string, remove func(), err error) {
	if err := startGuard(); err != nil {
		return "", nil, err
	}
	if dir, err = mkdir(); err != nil {
		return "", nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", nil, err
	}
	tellGuard("+dir", dir)
	return dir, func() {
		if RemoveAll(dir) == nil {
			tellGuard("-dir", dir)
		}
	}, nil
}

// RemoveAll removes a folder in which a child may have left read-only folders.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
