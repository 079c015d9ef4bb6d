package gotest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/doc"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flakelab/flakelab/internal/proc"
)

// Tool is the go command, in one folder and with one set of flags.
type Tool struct {
	Dir               string
	Env               []string
	Flags             Flags // those from GOFLAGS too
	root, moduleCache string
	// settingsFile is GOENV, and buildsIn is GOTMPDIR.
	settingsFile, buildsIn string
	// command is the path of go, if that is not the one on PATH.
	command string
}

// NewTool asks the go command for its settings.
func NewTool(ctx context.Context, dir string, flags Flags, env ...string) (Tool, error) {
	t := Tool{Dir: dir, Env: env}
	if _, err := exec.LookPath("go"); err != nil {
		return t, fmt.Errorf("this command needs Go: %w", err)
	}
	if err := flags.Refuse("run flakelab in that folder instead", "C"); err != nil {
		return t, err
	}
	settings, err := t.Settings(ctx, "GOROOT", "GOMODCACHE", "GOFLAGS", "GOENV", "GOTMPDIR")
	if err != nil {
		return t, err
	}
	t.root, t.moduleCache = settings["GOROOT"], settings["GOMODCACHE"]
	t.settingsFile, t.buildsIn = settings["GOENV"], settings["GOTMPDIR"]
	defaults, err := ParseFlags(splitQuoted(settings["GOFLAGS"]))
	t.Flags = flags.Over(defaults)
	return t, err
}

// Settings returns what go env says of some variables.
func (t Tool) Settings(ctx context.Context, names ...string) (settings map[string]string, err error) {
	out, err := t.Go(ctx, append([]string{"env", "-json"}, names...)...)
	if err != nil {
		return nil, err
	}
	return settings, json.Unmarshal(out, &settings)
}

// ReadOnly returns the tool without -mod=mod, under which even go list writes to go.mod.
func (t Tool) ReadOnly() Tool {
	if t.Flags.Value("mod") == "mod" {
		t.Flags = t.Flags.With("mod", "readonly")
	}
	return t
}

// Root returns GOROOT.
func (t Tool) Root() string { return t.root }

// ModuleCache returns GOMODCACHE.
func (t Tool) ModuleCache() string { return t.moduleCache }

// WithRoot returns the same toolchain, known by another path.
func (t Tool) WithRoot(link string) Tool {
	t.command, t.Env = filepath.Join(link, "bin", "go"), append(slices.Clip(t.Env), "GOROOT="+link, "GOTOOLCHAIN=local")
	return t
}

var quotedOrBare = regexp.MustCompile(`"([^"]*)"|'([^']*)'|([^ \t\r\n]+)`)

// splitQuoted splits as the go command does: at white space, except in a word that is
// quoted as a whole.
func splitQuoted(s string) (words []string) {
	for _, m := range quotedOrBare.FindAllStringSubmatch(s, -1) {
		words = append(words, m[1]+m[2]+m[3])
	}
	return words
}

// Go runs the go command and returns its output.
func (t Tool) Go(ctx context.Context, args ...string) ([]byte, error) {
	return proc.Output(ctx, proc.Command{Args: append([]string{cmp.Or(t.command, "go")}, args...), Dir: t.Dir, Env: t.Env})
}

// Package is what go list says of a package.
type Package struct {
	ImportPath, Name, Dir                        string
	GoFiles, CgoFiles, TestGoFiles, XTestGoFiles []string
	EmbedFiles, TestEmbedFiles, XTestEmbedFiles  []string
	// IgnoredGoFiles are those that the build constraints leave out.
	IgnoredGoFiles []string
	Module         *Module
	Error          *struct{ Err string }
}

// Module is the module that holds a package.
type Module struct {
	Path, Dir string
	Main      bool // the user's own, or part of the workspace
}

// Find returns the packages that match, without the cost of resolving their imports.
func (t Tool) Find(ctx context.Context, patterns []string) ([]Package, error) {
	return t.List(ctx, append([]string{"-find"}, patterns...)...)
}

// CheckFound refuses patterns of which none names a folder with Go files.
func CheckFound(packages []Package, patterns []string) error {
	var problems []error
	for _, p := range packages {
		if p.Error == nil || slices.Concat(p.GoFiles, p.CgoFiles, p.TestGoFiles, p.XTestGoFiles, p.IgnoredGoFiles) != nil {
			return nil
		}
		problems = append(problems, errors.New(p.Error.Err))
	}
	return cmp.Or(errors.Join(problems...), fmt.Errorf("no package matches %s", strings.Join(patterns, " ")))
}

// List returns the packages that match. With "-deps" and "-test" first among
// the patterns, it adds all that their tests import.
func (t Tool) List(ctx context.Context, patterns ...string) ([]Package, error) {
	const fields = "ImportPath,Name,Dir,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,IgnoredGoFiles," +
		"EmbedFiles,TestEmbedFiles,XTestEmbedFiles,Module,Error"
	out, err := t.Go(ctx, slices.Concat([]string{"list", "-e", "-json=" + fields}, t.Flags.BuildArgs(), patterns)...)
	if err != nil {
		return nil, err
	}
	var packages []Package
	for list := json.NewDecoder(bytes.NewReader(out)); list.More(); {
		var p Package
		if err := list.Decode(&p); err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// Func is a top-level test, fuzz target or example that has output.
type Func struct {
	Name string
	Pos  token.Position
	Doc  *ast.CommentGroup
}

// TestSource is a package's parsed test files.
type TestSource struct {
	FileSet *token.FileSet
	Files   []*ast.File
	// Funcs is in the order in which go test runs them. Reading the source finds
	// them without running TestMain, as -test.list would.
	Funcs   []Func
	HasMain bool
}

// ParseTests reads a package's test files.
func (p Package) ParseTests() (TestSource, error) {
	source := TestSource{FileSet: token.NewFileSet()}
	var tests, fuzzers, examples []Func
	for _, name := range slices.Concat(p.TestGoFiles, p.XTestGoFiles) {
		file, err := ParseFile(source.FileSet, filepath.Join(p.Dir, name), nil)
		if err != nil {
			return source, err
		}
		source.Files = append(source.Files, file)
		runnable := map[string]bool{}
		for _, e := range doc.Examples(file) {
			runnable["Example"+e.Name] = e.Output != "" || e.EmptyOutput
		}
		for _, decl := range file.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			if !ok || fn.Recv != nil {
				continue
			}
			switch f := (Func{fn.Name.Name, source.FileSet.PositionFor(fn.Pos(), false), fn.Doc}); {
			case f.Name == "TestMain" && takesM(fn):
				source.HasMain = true
			case hasTestName(f.Name, "Test"):
				tests = append(tests, f)
			case hasTestName(f.Name, "Fuzz"):
				fuzzers = append(fuzzers, f)
			case runnable[f.Name]:
				examples = append(examples, f)
			}
		}
	}
	source.Funcs = slices.Concat(tests, fuzzers, examples)
	return source, nil
}

func hasTestName(name, prefix string) bool {
	rest, found := strings.CutPrefix(name, prefix)
	next, _ := utf8.DecodeRuneInString(rest)
	return found && !unicode.IsLower(next)
}

// takesM tells TestMain from a test that happens to have that name.
func takesM(fn *ast.FuncDecl) (found bool) {
	ast.Inspect(fn.Type, func(n ast.Node) bool {
		if star, ok := n.(*ast.StarExpr); ok {
			name, _ := star.X.(*ast.Ident)
			if selector, ok := star.X.(*ast.SelectorExpr); ok {
				name = selector.Sel
			}
			found = name != nil && name.Name == "M"
		}
		return true
	})
	return found
}

// Selected returns the names of the functions that -run and -skip leave.
func (f Flags) Selected(funcs []Func) (names []string, err error) {
	run, err := ParsePattern(f.Value("run"))
	if err != nil {
		return nil, err
	}
	skip, err := ParsePattern(f.Value("skip"))
	for _, fn := range funcs {
		if run.Runs(fn.Name) && !skip.Skips(fn.Name) {
			names = append(names, fn.Name)
		}
	}
	return names, err
}

// Shown spells a path relative to the working directory.
func Shown(path string) string {
	dir, _ := os.Getwd()
	shown, err := filepath.Rel(dir, path)
	if err != nil {
		return path
	}
	// The working directory may be known by a symbolic link, and the path not.
	resolved, _ := filepath.EvalSymlinks(dir)
	if direct, err := filepath.Rel(resolved, path); err == nil && len(direct) < len(shown) {
		return direct
	}
	return shown
}
