package gate

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/gotest"
)

var (
	likeFlags = strings.Fields("tags trimpath gcflags ldflags asmflags race msan asan")
	// The architecture levels are the variables from GO386 to GOWASM.
	likeVariables = strings.Fields("CGO_ENABLED CGO_CFLAGS CGO_CPPFLAGS CGO_CXXFLAGS CGO_LDFLAGS GOEXPERIMENT GOFIPS140 " +
		"GO386 GOAMD64 GOARM GOARM64 GOMIPS GOMIPS64 GOPPC64 GORISCV64 GOWASM")
)

// buildLike gives the tool the build settings of a shipped binary. It returns
// what it matched, and each thing that it could not.
func buildLike(ctx context.Context, binary string, tool *gotest.Tool) (notes []string, err error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return nil, fmt.Errorf("--like: %w", err)
	}
	here, err := tool.Settings(ctx, "GOOS", "GOARCH", "GOVERSION")
	if err != nil {
		return nil, err
	}
	shipped := map[string]string{}
	for _, setting := range info.Settings {
		shipped[setting.Key] = setting.Value
	}
	var matched []string
	cannot := func(format string, args ...any) {
		notes = append(notes, "Not like "+binary+": "+fmt.Sprintf(format, args...)+".")
	}

	for _, name := range likeFlags {
		theirs, users := shipped["-"+name], tool.Flags.Value(name)
		switch {
		case users != "" && users != theirs && name == "tags":
			cannot("the tests also get your -tags=%s", users)
			tool.Flags = tool.Flags.With(name, strings.Trim(theirs+","+strings.ReplaceAll(users, " ", ","), ","))
		case users != "" && users != theirs:
			cannot("your -%s=%s takes precedence", name, users)
		case theirs != "":
			tool.Flags, matched = tool.Flags.With(name, theirs), append(matched, "-"+name+"="+theirs)
		}
	}
	for _, name := range likeVariables {
		if _, recorded := shipped[name]; !recorded && strings.HasSuffix(name, "FLAGS") {
			continue // the user's own may be needed to build at all
		}
		if name == "CGO_ENABLED" && shipped[name] == "0" && tool.Flags.On("race") {
			cannot("it has CGO_ENABLED=0, and -race needs cgo")
		} else if tool.Env = append(tool.Env, name+"="+shipped[name]); shipped[name] != "" {
			matched = append(matched, name+"="+shipped[name])
		}
	}
	if _, missing := os.Stat(shipped["-pgo"]); missing == nil {
		tool.Flags, matched = tool.Flags.With("pgo", shipped["-pgo"]), append(matched, "-pgo")
	} else if shipped["-pgo"] != "" {
		cannot("its profile %s is not here", shipped["-pgo"])
	}
	if mode := shipped["-buildmode"]; mode == "pie" {
		tool.Flags, matched = tool.Flags.With("buildmode", mode), append(matched, "-buildmode=pie")
	} else if mode != "exe" {
		cannot("tests cannot have -buildmode=%s", mode)
	}
	godebug, removed := splitGODEBUG(ctx, *tool, shipped["DefaultGODEBUG"])
	if removed != "" {
		cannot("%s no longer has GODEBUG=%s", releaseOf(here["GOVERSION"]), removed)
	}
	if godebug != "" {
		// This is how go build stores them. In the environment they would bind the go command too.
		ldflags := strings.TrimSpace(tool.Flags.Value("ldflags") + " -X=runtime.godebugDefault=" + godebug)
		tool.Flags, matched = tool.Flags.With("ldflags", ldflags), append(matched, "its GODEBUG defaults")
	}
	if shipped["GOOS"] != here["GOOS"] || shipped["GOARCH"] != here["GOARCH"] {
		cannot("it is for %s/%s, and the tests run on %s/%s", shipped["GOOS"], shipped["GOARCH"], here["GOOS"], here["GOARCH"])
	}
	if theirs, ours := releaseOf(info.GoVersion), releaseOf(here["GOVERSION"]); theirs != ours {
		cannot("it was built with %s, and the tests are built with %s", theirs, ours)
	}
	if shipped["-trimpath"] == "true" {
		cannot("with -trimpath, Go records neither -ldflags nor the flags of cgo")
	}
	return slices.Insert(notes, 0, "Built like "+binary+": "+strings.Join(matched, " ")+"."), nil
}

// splitGODEBUG tells the settings that the user's Go accepts from those that it has
// removed. With one of those, no program starts, and the go command is such a program.
func splitGODEBUG(ctx context.Context, tool gotest.Tool, godebug string) (accepted, removed string) {
	accepts := func(settings string) bool {
		probe := tool
		probe.Env = append(slices.Clip(tool.Env), "GODEBUG="+settings)
		_, err := probe.Settings(ctx, "GOROOT")
		return err == nil
	}
	if godebug == "" || accepts(godebug) {
		return godebug, ""
	}
	var kept, dropped []string
	for setting := range strings.SplitSeq(godebug, ",") {
		if accepts(setting) {
			kept = append(kept, setting)
		} else {
			dropped = append(dropped, setting)
		}
	}
	return strings.Join(kept, ","), strings.Join(dropped, ",")
}

// releaseOf drops the experiments from a version such as "go1.26.1-X:jsonv2".
func releaseOf(version string) string {
	release, _, _ := strings.Cut(version, "X:")
	return strings.TrimRight(release, " -")
}
