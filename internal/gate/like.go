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
	out, err := tool.Go(ctx, "env", "GOOS", "GOARCH", "GOVERSION")
	if err != nil {
		return nil, err
	}
	here := strings.Split(string(out), "\n")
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
	if godebug := shipped["DefaultGODEBUG"]; godebug != "" {
		tool.Env, matched = append(tool.Env, "GODEBUG="+strings.Trim(godebug+","+os.Getenv("GODEBUG"), ",")), append(matched, "its GODEBUG defaults")
	}
	if shipped["GOOS"] != here[0] || shipped["GOARCH"] != here[1] {
		cannot("it is for %s/%s, and the tests run on %s/%s", shipped["GOOS"], shipped["GOARCH"], here[0], here[1])
	}
	if version := strings.Fields(info.GoVersion + " ?")[0]; !strings.HasPrefix(here[2]+" ", version+" ") && !strings.HasPrefix(version, here[2]+"-") {
		cannot("it was built with %s, and the tests are built with %s", version, here[2])
	}
	if shipped["-trimpath"] == "true" {
		cannot("with -trimpath, Go records neither -ldflags nor the flags of cgo")
	}
	return slices.Insert(notes, 0, "Built like "+binary+": "+strings.Join(matched, " ")+"."), nil
}
