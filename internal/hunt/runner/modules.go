package runner

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

// goEnv is what the go command says of its surroundings.
type goEnv struct{ GOMOD, GOWORK, GOCACHE, GOMODCACHE, GOTMPDIR string }

func readGoEnv(ctx context.Context, tool gotest.Tool) (env goEnv, err error) {
	if err := goJSON(ctx, tool, &env, "env", "-json", "GOMOD", "GOWORK", "GOCACHE", "GOMODCACHE", "GOTMPDIR"); err != nil {
		return env, err
	}
	if env.GOWORK == "off" {
		env.GOWORK = ""
	}
	if env.GOWORK == "" && (env.GOMOD == "" || env.GOMOD == os.DevNull) {
		return env, errors.New("there is no go.mod in this folder or above it; run flakelab inside a Go module")
	}
	return env, nil
}

func goJSON(ctx context.Context, tool gotest.Tool, into any, args ...string) error {
	out, err := tool.Go(ctx, args...)
	if err != nil {
		return err
	}
	return json.Unmarshal(out, into)
}

// moduleFile is a go.mod or a go.work.
type moduleFile struct {
	Module  struct{ Path string }
	Use     []struct{ DiskPath string }
	Replace []struct {
		New struct{ Path, Version string }
	}
}

// modules is the user's own code.
type modules struct {
	// main has the folder of each main module, by its path.
	main map[string]string
	// folders has those, and the folders that replace other modules.
	folders []string
}

func (m modules) couldHold(importPath string) bool {
	for path := range m.main {
		if importPath == path || strings.HasPrefix(importPath, path+"/") {
			return true
		}
	}
	return false
}

// findModules reads the files through "go mod edit", since go list may write to them.
func findModules(ctx context.Context, tool gotest.Tool, env goEnv) (modules, error) {
	found := modules{main: map[string]string{}}
	mainFolders := []string{filepath.Dir(env.GOMOD)}
	if env.GOWORK != "" {
		work, err := found.read(ctx, tool, "work", env.GOWORK)
		if err != nil {
			return found, err
		}
		mainFolders = nil
		for _, use := range work.Use {
			mainFolders = append(mainFolders, beside(env.GOWORK, use.DiskPath))
		}
	}
	for _, folder := range mainFolders {
		file, err := found.read(ctx, tool, "mod", filepath.Join(folder, "go.mod"))
		if err != nil {
			return found, err
		}
		found.main[file.Module.Path] = resolved(folder)
		found.folders = append(found.folders, resolved(folder))
	}
	slices.Sort(found.folders)
	found.folders = slices.Compact(found.folders)
	return found, nil
}

// read reads a file with "go mod" or "go work", and notes its replacements.
func (m *modules) read(ctx context.Context, tool gotest.Tool, command, path string) (file moduleFile, err error) {
	tool.Env = append(slices.Clip(tool.Env), "GOFLAGS=-modfile=")
	err = goJSON(ctx, tool, &file, command, "edit", "-json", path)
	for _, replace := range file.Replace {
		folder := beside(path, replace.New.Path)
		if info, err := os.Stat(folder); replace.New.Version == "" && err == nil && info.IsDir() {
			m.folders = append(m.folders, resolved(folder))
		}
	}
	return file, err
}

// beside returns the folder that a file means by a path.
func beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

// resolved returns a path without symbolic links, or as it is if it does not exist.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// foldersOfBuild returns the folders of the user's packages that the tests import.
func foldersOfBuild(ctx context.Context, tool gotest.Tool, patterns []string) (folders []string) {
	packages, _ := tool.ReadOnly().List(ctx, append([]string{"-deps", "-test"}, patterns...)...) // a build reports the error
	for _, p := range packages {
		for _, name := range slices.Concat(p.GoFiles, p.CgoFiles, p.EmbedFiles, p.TestEmbedFiles, p.XTestEmbedFiles) {
			if p.Module != nil && !filepath.IsAbs(name) {
				folders = append(folders, resolved(filepath.Dir(filepath.Join(p.Dir, name))))
			}
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
