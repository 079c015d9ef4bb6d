//go:build linux || darwin

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/verify"
	"github.com/flakelab/flakelab/internal/testkit"
)

func storyOf(f *diagnose.Finding) (story string) {
	for _, step := range f.Story {
		story += step.Goroutine + " " + step.What + " " + step.Where + "\n"
	}
	return story
}

func TestTheCauseComesFromAnExperiment(t *testing.T) {
	for _, c := range []struct {
		folder, test, failure string
		cause                 diagnose.Cause
		// needs and related must be among the finding's, and the rest be part of it.
		needs, related               []string
		where, caller, story, remedy string
	}{
		{
			folder: "neighbour", test: "TestGreeting", failure: "rendered", cause: diagnose.Interleaving,
			needs: []string{"hold", "test"}, related: []string{"TestShouting"}, remedy: "parallel",
		},
		{
			folder: "leftover", test: "TestIdle", failure: "too few goroutines", cause: diagnose.Interleaving,
			needs: []string{"hold", "test"}, related: []string{"TestAudit"}, story: "the goroutine started at leftover/x_test.go:18",
		},
		{
			folder: "sharedtransport", test: "TestPing", failure: "CloseIdleConnections called", cause: diagnose.Interleaving,
			needs: []string{"hold", "test"}, related: []string{"TestChurn"}, where: "net/http/transport.go",
		},
		{folder: "notclock", failure: "Bo was seated first", cause: diagnose.Interleaving, needs: []string{"hold"}},
		{folder: "initloop", failure: "beats in 20 ms", cause: diagnose.Timing},
		{folder: "deephelper", failure: "Say: EOF", cause: diagnose.Interleaving, needs: []string{"hold"}, caller: "deephelper/x_test.go:1"},
		{folder: "tempdir", failure: "directory not empty", cause: diagnose.Interleaving, needs: []string{"hold"}},
		{folder: "selectcoin", failure: "ignored the cancelled", cause: diagnose.Random, needs: []string{"select"}, where: "x_test.go:26", story: "`<-p.idle`"},
		{folder: "mapwait", failure: "still lit", cause: diagnose.Random, needs: []string{"map"}, where: "x_test.go:21"},
		{folder: "minute", failure: "no alarm", cause: diagnose.Timing, needs: []string{"clock"}, where: "a_test.go:11", story: "minute"},
	} {
		t.Run(c.folder, func(t *testing.T) {
			p := cases(t, "flaky")
			f := p.finding(p.find("./"+c.folder, "--run", c.test, "--match", c.failure), c.failure)
			testkit.Equal(t, f.Cause, c.cause)
			testkit.Contains(t, strings.Join(needsOf(f), " "), c.needs...)
			testkit.Equal(t, f.Related, append([]string{}, c.related...))
			testkit.Contains(t, f.Where, c.where)
			testkit.Contains(t, f.Caller, c.caller)
			testkit.Contains(t, storyOf(f), c.story)
			testkit.Contains(t, f.Remedy, c.remedy)

			var replayed verify.Replayed
			testkit.Equal(t, p.run(&replayed, "replay", f.Recipe), 1)
			testkit.Contains(t, replayed.Failure, c.failure)
		})
	}
}

func TestTheSharedThingIsNamed(t *testing.T) {
	p := cases(t, "flaky")
	changes := map[string]diagnose.Change{}
	r := p.find("./shared", "--run", "TestUses")
	for _, f := range r.AllFindings() {
		testkit.Equal(t, len(f.Changes), 1)
		changes[f.Test] = f.Changes[0]
	}
	port := changes["TestUsesPort"]
	testkit.Equal(t, changes, map[string]diagnose.Change{
		"TestUsesVariable":    {Kind: "variable", Name: "shared.limits", Where: "shared/x_test.go:52", IsUndone: true},
		"TestUsesEnvironment": {Kind: "environment", Name: "SHARED_MODE", Where: "shared/x_test.go:53", IsUndone: true},
		"TestUsesFile":        {Kind: "file", Name: "$TMPDIR/lock", Where: "shared/x_test.go:54", IsUndone: true},
		"TestUsesDirectory":   {Kind: "directory", Name: "the working directory", Where: "shared/x_test.go:55", IsUndone: true},
		"TestUsesPort":        {Kind: "port", Name: port.Name, Where: "shared/x_test.go:56"},
	})
	testkit.Equal(t, filepath.Base(port.Name), "s")
}
