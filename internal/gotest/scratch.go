package gotest

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/flakelab/flakelab/internal/proc"
)

// WithScratch returns a tool that builds in a new folder, which is removed however
// flakelab ends. A go command that is killed leaves its own folder behind.
func (t Tool) WithScratch() (_ Tool, dir string, remove func(), err error) {
	if dir, remove, err = proc.TempDirIn(t.buildsIn); err != nil {
		return t, "", nil, err
	}
	if os.Getenv("GOTMPDIR") != "" {
		t.Env = append(slices.Clip(t.Env), "GOTMPDIR="+dir)
		return t, dir, remove, nil
	}
	// In the environment, GOTMPDIR would also move each test's TempDir, and a longer
	// path can be too long for a socket. Only the go command reads its file of settings.
	settings, _ := os.ReadFile(t.settingsFile) // most users have none
	copied := filepath.Join(dir, "env")
	if err := os.WriteFile(copied, append(settings, "\nGOTMPDIR="+dir+"\n"...), 0o600); err != nil {
		remove()
		return t, "", nil, err
	}
	t.Env = append(slices.Clip(t.Env), "GOENV="+copied)
	return t, dir, remove, nil
}
