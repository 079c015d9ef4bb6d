package spec

import (
	"os"
	"path/filepath"
)

// PlainGo is the environment in which the go command treats a fixture alike on
// every machine, whatever flags and workspace its user has set.
var PlainGo = []string{"GOFLAGS=-buildvcs=false", "GOWORK=off", "GOTOOLCHAIN=local", "GOPROXY=off", "GOOS=", "GOARCH="}

// WriteFiles makes a folder with the given files in it.
func WriteFiles(dir string, files map[string]string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
