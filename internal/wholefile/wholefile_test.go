package wholefile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

func TestWriteMakesTheFolderAndLeavesOnlyTheFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	path := filepath.Join(dir, "file")
	for _, text := range []string{"the first text", "the second"} {
		testkit.Must(t, Write(path, []byte(text)))
		testkit.Equal(t, testkit.Read(t, path), text)
	}
	entries, err := os.ReadDir(dir)
	testkit.Must(t, err)
	testkit.Equal(t, len(entries), 1)
}

func TestWriteGoesThroughALink(t *testing.T) {
	dir := testkit.Tree(t, "-- target --\nold\n")
	link := filepath.Join(dir, "link")
	if err := os.Symlink("target", link); err != nil {
		t.Skip("cannot make a link here:", err)
	}
	testkit.Must(t, Write(link, []byte("new")))
	testkit.Equal(t, testkit.Read(t, dir, "target"), "new")
}
