// Package goroot patches Go's runtime and standard library, for an overlay. With the
// patch, a test binary reports its operations on channels, locks, clocks and files to
// the hook, and lets the hook decide selects, map orders, random numbers and the time.
//
// The patch keeps every line number, and is the same for every project, so Go's build
// cache serves. It knows the source of Go 1.26 and 1.27, and refuses any other that
// lacks what it looks for.
package goroot

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/flakelab/flakelab/internal/inject/hook"
)

var (
	//go:embed operations.go.txt
	operationsSource string
	//go:embed clock.go.txt
	clockSource string
)

const mapsSource = `package maps

var (
	// FlakelabSeed, unless zero, is the seed of every map.
	FlakelabSeed   uintptr
	FlakelabOffset func(size uint64) int64
)
`

// Patch returns the new and the changed files, by their paths in GOROOT/src.
func Patch(src fs.FS) (map[string]string, error) {
	files := map[string]string{}
	for _, c := range changes() {
		text, isRead := files[c.file]
		if !isRead {
			content, err := fs.ReadFile(src, c.file)
			if errors.Is(err, fs.ErrNotExist) && c.isOptional {
				continue
			} else if err != nil {
				return nil, err
			}
			text = withImport(c.file, string(content))
		}
		changed, isFound := c.apply(text)
		switch {
		case isFound:
			files[c.file] = changed
		case !c.isOptional:
			return nil, fmt.Errorf("%s has no %s", c.file, c.function+c.old)
		}
	}
	files["runtime/flakelab_operations.go"] = operationsSource + constants()
	files["runtime/flakelab_clock.go"] = clockSource
	files["internal/runtime/maps/flakelab.go"] = mapsSource
	return files, nil
}

// constants gives the runtime those of the hook, which it cannot import.
func constants() string {
	return fmt.Sprintf(`
const (
	flakelabSharedFile   = %q
	flakelabLeftToChance = %d
	flakelabSeeds        = %d
	flakelabSync         = %d
	flakelabUseChannel   = %d
	flakelabReadyCases   = %d
	flakelabMapLoop      = %d
	flakelabDraw         = %d
)
`, hook.SharedFile, hook.LeftToChance, hook.Seeds, hook.Sync, hook.UseChannel, hook.ReadyCases, hook.MapLoop, hook.Draw)
}

func withImport(file, text string) string {
	if strings.Contains(file, "runtime/") {
		return text
	}
	clause := "\npackage " + path.Base(strings.TrimSuffix(path.Dir(file), "/v2"))
	return strings.Replace(text, clause+"\n", clause+`; import flakelab_ "runtime"`+"\n", 1)
}

// change puts code at the start of a function, or else replaces some text with it.
type change struct {
	file     string
	function string // "Type.Method" for a method of a pointer
	old      string
	code     string
	// isOptional is set if only one release has the place.
	isOptional bool
}

func (c change) apply(text string) (_ string, isFound bool) {
	if c.function == "" {
		return strings.ReplaceAll(text, c.old, c.code), strings.Contains(text, c.old)
	}
	receiver, name, isMethod := strings.Cut(c.function, ".")
	signature := "func " + c.function + "("
	if isMethod {
		signature = " *" + receiver + ") " + name + "("
	}
	offset := 0
	for line := range strings.Lines(text) {
		offset += len(line)
		if strings.HasPrefix(line, "func ") && strings.Contains(line, signature) && strings.HasSuffix(line, " {\n") {
			return text[:offset-1] + " " + c.code + text[offset-1:], true
		}
	}
	return text, false
}
