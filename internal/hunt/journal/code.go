package journal

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/flakelab/flakelab/internal/gotest"
)

// Digests returns, by package, a text that changes with anything that its tests are built
// from, with its testdata, with Go, with flakelab, and with the settings given.
func Digests(ctx context.Context, tool gotest.Tool, packages []string, settings string) (map[string]string, error) {
	env, err := tool.Settings(ctx, "GOVERSION", "GOOS", "GOARCH", "CGO_ENABLED", "GOEXPERIMENT", "GOMOD")
	if err != nil {
		return nil, err
	}
	inputs, err := tool.InputsOf(ctx, packages)
	if err != nil {
		return nil, err
	}
	files := fileDigests{}
	env["GOMOD"] = files.of(env["GOMOD"]) // its go line decides how the code is compiled
	self, _ := os.Executable()
	env["flakelab"] = files.of(self) // another build may have other first turns
	digests := map[string]string{}
	for pkg, in := range inputs {
		sum := sha256.New()
		fmt.Fprintln(sum, settings, env, in.Cached)
		// Paths are as the report shows them, so that the checkout may move.
		add := func(path string) { fmt.Fprintln(sum, gotest.Shown(path), files.of(path)) }
		for _, path := range in.Files {
			add(path)
		}
		_ = filepath.WalkDir(in.TestData(), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				add(path)
			}
			return ctx.Err()
		})
		digests[pkg] = fmt.Sprintf("%x", sum.Sum(nil))
	}
	return digests, ctx.Err()
}

// fileDigests reads each file once.
type fileDigests map[string]string

// of takes a file that cannot be read for an empty one, since a build reports that.
func (known fileDigests) of(path string) string {
	if known[path] == "" {
		sum := sha256.New()
		if file, err := os.Open(path); err == nil {
			_, _ = io.Copy(sum, file)
			file.Close()
		}
		known[path] = fmt.Sprintf("%x", sum.Sum(nil))
	}
	return known[path]
}
