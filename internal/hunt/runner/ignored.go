package runner

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/flakelab/flakelab/internal/gotest"
)

const (
	noCoverage  = "flakelab measures no coverage"
	noFiles     = "what a run writes is removed with its private copy"
	ownOutput   = "flakelab reads the output of the tests itself"
	silentBuild = "flakelab keeps nothing of a build but its errors"
)

// ignoredFlags are common in a command copied from CI. Each has the reason why it
// has no effect here.
var ignoredFlags = map[string]string{
	"count":    "flakelab chooses the number of repeats",
	"shuffle":  "flakelab chooses the order of the tests",
	"failfast": "flakelab chooses when a run ends",
	"vet":      "flakelab does not run vet",
	"json":     "for flakelab's result as JSON, put --json before the --",
	"v":        ownOutput, "fullpath": ownOutput,
	"x": silentBuild, "work": silentBuild,
	"cover": noCoverage, "covermode": noCoverage, "coverpkg": noCoverage, "coverprofile": noCoverage,
	"outputdir": noFiles, "artifacts": noFiles, "trace": noFiles,
	"cpuprofile": noFiles, "memprofile": noFiles, "blockprofile": noFiles, "mutexprofile": noFiles,
}

// ignoredByDebugger are those that a debugger has no use for, besides.
var ignoredByDebugger = map[string]string{
	"timeout":  "a test has no time-out in the debugger",
	"exec":     "the debugger starts the test itself",
	"gcflags":  "the debugger needs -gcflags='all=-N -l'",
	"trimpath": "the debugger needs the paths of the source",
}

func withoutIgnored(flags gotest.Flags) gotest.Flags {
	return flags.Without(slices.Collect(maps.Keys(ignoredFlags))...)
}

// warnings returns one for each flag that the user gave in vain.
func warnings(o Options, goflags []gotest.Flag) (texts []string) {
	add := func(flag gotest.Flag, isFromGOFLAGS bool, why string) {
		if why == "" || asksForNothing(flag) {
			return
		}
		if text := warning(flag, isFromGOFLAGS, why); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	for _, flag := range o.Flags.All() {
		add(flag, false, whyIgnored(flag, o))
	}
	for _, flag := range o.Flags.Replaced() {
		add(flag, false, whyReplaced(flag, o))
	}
	for _, flag := range goflags {
		add(flag, true, whyIgnored(flag, o))
		add(flag, true, whyReplaced(flag, o))
	}
	return texts
}

func whyIgnored(flag gotest.Flag, o Options) string {
	if why, isIgnored := ignoredByDebugger[flag.Name]; isIgnored && o.ForDebugger {
		return why
	}
	if flag.Name == "v" && o.ForDebugger {
		return "" // the tests are verbose there anyway
	}
	return ignoredFlags[flag.Name]
}

// whyReplaced is for the flags that a recipe, or --run, can give another value.
func whyReplaced(flag gotest.Flag, o Options) string {
	value := o.Flags.Value(flag.Name)
	switch {
	case value == "" || value == flag.Value:
		return ""
	case flag.Name == "run":
		return "a recipe, or --run, chooses the tests"
	case flag.Name == "tags" || flag.Name == "skip":
		return fmt.Sprintf("%v takes its place", gotest.Flag{Name: flag.Name, Value: value})
	default:
		return ""
	}
}

// asksForNothing reports whether a flag only turns something off, as -count=1 does
// with the cache of results.
func asksForNothing(flag gotest.Flag) bool {
	if flag.Name == "count" {
		return flag.Value == "1"
	}
	isOn, notBool := strconv.ParseBool(flag.Value)
	return notBool == nil && !isOn || flag.Value == "off" || flag.Value == ""
}

func warning(flag gotest.Flag, isFromGOFLAGS bool, why string) string {
	origin := ""
	if isFromGOFLAGS {
		origin = " from GOFLAGS"
	}
	return fmt.Sprintf("The go test flag %v%s is ignored: %s.", flag, origin, why)
}

// WarningsFor returns a warning that a flag is ignored, if it was given.
func (w *Workspace) WarningsFor(name, why string) []string {
	flag := gotest.Flag{Name: name, Value: w.Flags.Value(name)}
	if asksForNothing(flag) {
		return nil
	}
	return []string{warning(flag, slices.Contains(w.goflags, flag), why)}
}
