package gotest

import (
	"bytes"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
)

// Inputs is what the tests of a package are built from, apart from the standard library.
type Inputs struct {
	// Dir is the package's folder. No path here has a symbolic link in its folder.
	Dir string
	// Files has the source and the embedded files that are not in the module cache.
	Files []string
	// Cached has the folders in the module cache, whose names hold their versions.
	Cached []string
}

// dependency is what go list says of a package in a build.
type dependency struct {
	ImportPath, Dir, Name string
	Standard              bool
	Deps                  []string

	GoFiles, CgoFiles, CFiles, CXXFiles, HFiles, SFiles, EmbedFiles []string
}

// InputsOf returns those of each package that matches and has tests, by import path.
func (t Tool) InputsOf(ctx context.Context, patterns []string) (map[string]Inputs, error) {
	const fields = "ImportPath,Dir,Name,Standard,Deps,GoFiles,CgoFiles,CFiles,CXXFiles,HFiles,SFiles,EmbedFiles"
	out, err := t.Go(ctx, slices.Concat([]string{"list", "-e", "-deps", "-test", "-json=" + fields}, t.Flags.BuildArgs(), patterns)...)
	if err != nil {
		return nil, err
	}
	own, all := map[string]Inputs{}, map[string]Inputs{}
	for list := json.NewDecoder(bytes.NewReader(out)); list.More(); {
		var d dependency
		if err := list.Decode(&d); err != nil {
			return nil, err
		}
		// A package comes after those that it imports.
		own[d.ImportPath] = t.inputsIn(d)
		if tested, isTestMain := strings.CutSuffix(d.ImportPath, ".test"); isTestMain && d.Name == "main" {
			all[tested] = joined(own[d.ImportPath].Dir, d.Deps, own)
		}
	}
	return all, nil
}

func (t Tool) inputsIn(d dependency) (in Inputs) {
	if d.Standard || d.Dir == "" {
		return in
	}
	if inCache, err := filepath.Rel(t.moduleCache, d.Dir); err == nil && filepath.IsLocal(inCache) {
		return Inputs{Cached: []string{inCache}}
	}
	in.Dir, _ = filepath.EvalSymlinks(d.Dir)
	for _, name := range slices.Concat(d.GoFiles, d.CgoFiles, d.CFiles, d.CXXFiles, d.HFiles, d.SFiles, d.EmbedFiles) {
		if !filepath.IsAbs(name) { // as is that of a generated file
			in.Files = append(in.Files, filepath.Join(in.Dir, name))
		}
	}
	return in
}

func joined(dir string, packages []string, own map[string]Inputs) Inputs {
	in := Inputs{Dir: dir}
	for _, name := range packages {
		in.Files, in.Cached = append(in.Files, own[name].Files...), append(in.Cached, own[name].Cached...)
	}
	slices.Sort(in.Files)
	slices.Sort(in.Cached)
	in.Files, in.Cached = slices.Compact(in.Files), slices.Compact(in.Cached)
	return in
}

// TestData returns the folder in which tests keep their files.
func (in Inputs) TestData() string { return filepath.Join(in.Dir, "testdata") }
