//go:build go1.22

package hook

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// The kinds of shared state.
const (
	Variable    = "variable"
	Environment = "environment"
	File        = "file"
	Directory   = "directory"
	Port        = "port"
)

// The first words of the lines of StateFile, whose fields are parted by tabs.
const (
	WatchFor = "for"     // the test that fails
	Undo     = "undo"    // a kind and a name: put it back before that test
	Private  = "private" // a folder in which files may be put back
	Locate   = "locate"  // a variable, and the points that assign to it by name
)

// thing is a piece of state that tests share.
type thing struct {
	kind, name string
	size       int // of its snapshot
	hasChanged func() bool
	undo       func()
	// changedAt is the point that changed it last, and isUsed is set if the test
	// that fails has used it since.
	changedAt int32
	isUsed    bool
}

// watcher finds what earlier tests have changed when one test begins.
type watcher struct {
	mu       sync.Mutex
	test     string
	undone   map[string]bool
	located  []*locator
	things   map[string]*thing
	startDir string
	private  []string
	// hasMovedIn is set once a test has moved something from elsewhere, which an undo could destroy.
	hasMovedIn bool

	hasTestRun, isInTest bool
	changed              []*thing
}

// watch is nil unless the run was armed for it.
var watch *watcher

var variables = map[string]any{}

// Register is called for each package variable, with its address.
func Register(name string, pointer any) {
	if watch != nil {
		variables[name] = pointer
	}
}

func newWatcher() *watcher {
	w := &watcher{undone: map[string]bool{}, things: map[string]*thing{}}
	text, err := os.ReadFile(besideBinary(StateFile))
	check(err)
	for _, line := range strings.Split(string(text), "\n") {
		switch fields := strings.Split(line, "\t"); fields[0] {
		case WatchFor:
			w.test = fields[1]
		case Undo:
			w.undone[fields[1]+fields[2]] = true
		case Private:
			w.private = append(w.private, fields[1])
		case Locate:
			w.located = append(w.located, &locator{name: fields[1], assignments: fields[2:], assigned: -1})
		}
	}
	return w
}

func (w *watcher) operation(g *goroutine, kind Kind, name string) {
	if kind != WriteFile && kind < SetVariable {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case kind == TestBegan:
		w.testBegins(strings.Clone(name))
	case kind == MoveFile:
		w.hasMovedIn = w.hasMovedIn || !w.isPrivate(name)
	case w.startDir == "": // TestMain is still setting up
	case kind == WriteFile && name != "":
		w.touch(g, File, w.nameOfFile(name), func(t *thing) { w.saveFile(t, name) })
	case kind == SetVariable:
		w.touch(g, Environment, name, saveVariable)
	case kind == ChangeDir:
		w.touch(g, Directory, ".", w.saveDirectory)
	case kind == Listen && !strings.HasSuffix(name, ":0"):
		w.touch(g, Port, name, func(t *thing) { t.hasChanged = func() bool { return true } })
	}
}

func (w *watcher) touch(g *goroutine, kind, name string, save func(*thing)) {
	t := w.things[kind+name]
	if t == nil {
		t = &thing{kind: kind, name: strings.Clone(name)}
		save(t)
		w.things[kind+name] = t
	}
	if slices.Contains(w.changed, t) && w.isInTest && !t.isUsed {
		t.isUsed = true
		w.report(t)
	}
	t.changedAt = g.point - 1
}

func (w *watcher) testBegins(name string) {
	switch {
	case name == "" && w.startDir == "":
		w.startDir, _ = os.Getwd()
		w.saveVariables()
	case name == "" || strings.Contains(name, "/"):
	case name == w.test && w.hasTestRun:
		w.isInTest = true
		w.compare()
	default:
		w.hasTestRun, w.isInTest = true, false
	}
}

func (w *watcher) saveVariables() {
	cellsLeft := 25 * mostCells
	for name, pointer := range variables {
		if cellsLeft > 0 {
			s := takeSnapshot(pointer)
			cellsLeft -= len(s.cells)
			w.things[Variable+name] = &thing{kind: Variable, name: name, size: len(s.cells), hasChanged: s.hasChanged, undo: s.restore, changedAt: -1}
		}
	}
}

// compare reports what has changed, and then undoes what it was asked to.
func (w *watcher) compare() {
	w.locate(-1)
	w.changed = nil
	for _, t := range w.things {
		if t.hasChanged() {
			w.changed = append(w.changed, t)
			w.report(t)
		}
	}
	for _, t := range w.changed {
		if w.undone[t.kind+t.name] && t.undo != nil {
			t.undo()
		}
	}
}

func (w *watcher) report(t *thing) {
	if file, err := os.OpenFile(besideBinary(ChangesFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err == nil {
		defer file.Close()
		fmt.Fprintf(file, "%s %q %d %d %t\n", t.kind, t.name, t.changedAt, t.size, t.isUsed)
	}
}

// nameOfFile is the same in each copy of the checkout, and with each TMPDIR.
func (w *watcher) nameOfFile(path string) string {
	absolute, _ := filepath.Abs(path)
	if inside, found := strings.CutPrefix(absolute, os.TempDir()+"/"); found && !strings.HasPrefix(absolute, w.startDir) {
		return "$TMPDIR/" + inside
	}
	if relative, err := filepath.Rel(w.startDir, absolute); err == nil && (filepath.IsLocal(relative) || !filepath.IsAbs(path)) {
		return relative
	}
	return absolute
}

// isPrivate reports whether a path leads, through any links, into a folder of the run's own.
func (w *watcher) isPrivate(path string) bool {
	path, _ = filepath.Abs(path)
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	return err == nil && slices.ContainsFunc(w.private, func(private string) bool {
		private, err := filepath.EvalSymlinks(private)
		return err == nil && strings.HasPrefix(folder+"/", private+"/")
	})
}

func (w *watcher) saveFile(t *thing, path string) {
	path, _ = filepath.Abs(path)
	read := func() (content []byte, mode os.FileMode, exists bool) {
		info, err := os.Lstat(path)
		if err != nil {
			return nil, 0, false
		}
		if info.Mode().IsRegular() && info.Size() <= mostBytes {
			content, _ = os.ReadFile(path)
		}
		return content, info.Mode(), true
	}
	content, mode, existed := read()
	t.hasChanged = func() bool {
		now, modeNow, exists := read()
		return exists != existed || modeNow != mode || !bytes.Equal(now, content)
	}
	t.undo = func() {
		if w.hasMovedIn || !w.isPrivate(path) || existed && content == nil {
			return
		}
		_ = os.RemoveAll(path) // it may have become a link
		if existed {
			_ = os.WriteFile(path, content, mode)
		}
	}
}

func saveVariable(t *thing) {
	value, wasSet := os.LookupEnv(t.name)
	t.hasChanged = func() bool {
		now, isSet := os.LookupEnv(t.name)
		return now != value || isSet != wasSet
	}
	t.undo = func() {
		_ = os.Unsetenv(t.name)
		if wasSet {
			_ = os.Setenv(t.name, value)
		}
	}
}

func (w *watcher) saveDirectory(t *thing) {
	t.hasChanged = func() bool {
		now, _ := os.Getwd()
		return now != w.startDir
	}
	t.undo = func() { _ = os.Chdir(w.startDir) }
}
