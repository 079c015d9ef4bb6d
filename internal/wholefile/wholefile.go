// Package wholefile replaces a file whole or not at all, so that an interrupted
// write never destroys what the file held.
package wholefile

import (
	"fmt"
	"os"
	"path/filepath"
)

// Write replaces the file at path, keeping its permissions, and makes its folder if need
// be. A link or a device is written through instead, and so can be left with part of the data.
func Write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// A rename would replace a link or a device instead of writing through it.
	earlier, missing := os.Lstat(path)
	if missing == nil && !earlier.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o644)
	}
	temporary := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	defer os.Remove(temporary)
	if err := os.WriteFile(temporary, data, 0o644); err != nil {
		return err
	}
	if missing == nil {
		if err := os.Chmod(temporary, earlier.Mode().Perm()); err != nil {
			return err
		}
	}
	return os.Rename(temporary, path)
}
