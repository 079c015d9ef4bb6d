package goroot

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/flakelab/flakelab/internal/testkit"
)

func source(t *testing.T) fs.FS {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	testkit.Must(t, err)
	return os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))
}

func TestThePatchKeepsEveryLineNumber(t *testing.T) {
	src := source(t)
	files, err := Patch(src)
	testkit.Must(t, err)
	for name, text := range files {
		if original, err := fs.ReadFile(src, name); err == nil {
			testkit.Equal(t, strings.Count(text, "\n"), strings.Count(string(original), "\n"))
		}
	}
}

func TestAGoThatHasChangedIsRefused(t *testing.T) {
	src, changed := source(t), fstest.MapFS{}
	for _, c := range changes() {
		if text, err := fs.ReadFile(src, c.file); err == nil {
			changed[c.file] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(string(text), "func selectgo(", "func choose("))}
		}
	}
	_, err := Patch(changed)
	testkit.Equal(t, fmt.Sprint(err), "runtime/select.go has no selectgo")
}
