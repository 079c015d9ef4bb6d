package history

import (
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/signature"
)

// packageRun is held back until its end, which alone says if it was cached.
type packageRun struct {
	gotest.Run
	results map[string]result
	events  int
}

func (p *packageRun) count(attempts []*gotest.Attempt) {
	for _, a := range attempts {
		r := p.results[a.Test]
		switch a.Result {
		case gotest.Pass:
			r.passes++
		case gotest.Fail:
			r.fail(p.FailureText(a))
			r.ownFault = r.ownFault || signature.Logged.MatchString(a.Output())
		case "":
			continue
		}
		p.results[a.Test] = r
	}
}

func (r *report) readGoEvents(text io.Reader) error {
	const drainEvery = 4096
	open := map[string]*packageRun{}
	var lastWasDamaged, anyEvent bool
	end := func(pkg string) {
		run := open[pkg]
		delete(open, pkg)
		// Where the file just stops, a test that was running has no result.
		if run.Result != "" || run.Crash() != "" {
			run.Close(run.Result != gotest.Pass)
		}
		r.cutOff = r.cutOff || run.Result == ""
		if run.count(run.Attempts); run.Cached {
			r.cached += len(run.results)
			return
		}
		anyFailed := false
		for name, attempts := range run.results {
			r.add(id{pkg, name}, attempts)
			anyFailed = anyFailed || attempts.failures > 0
		}
		if run.Result == gotest.Fail && !anyFailed && !slices.Contains(r.failedPackages, pkg) {
			r.failedPackages = append(r.failedPackages, pkg)
		}
	}
	err := gotest.ReadEvents(text, func(e gotest.Event, line []byte) {
		// Only a file's last line may be incomplete without a word being said.
		if lastWasDamaged {
			r.damaged++
		}
		lastWasDamaged = e.Action == "" && reportStart.Match(line)
		// Anything else is a build's, a later Go's, or a JSON log line's.
		if !slices.Contains([]string{"start", "run", "pause", "cont", "output", gotest.Pass, gotest.Fail, gotest.Skip}, e.Action) {
			return
		}
		if e.Action == "start" && open[e.Package] != nil {
			end(e.Package)
		}
		if open[e.Package] == nil {
			open[e.Package] = &packageRun{results: map[string]result{}}
		}
		anyEvent = true
		r.sawTime(e.Time)
		run := open[e.Package]
		if run.Add(e); run.Result != "" {
			end(e.Package)
		} else if run.events++; run.events > drainEvery+len(run.Attempts)/2 {
			run.events = 0
			run.count(run.Drain())
		}
	})
	for _, pkg := range slices.Sorted(maps.Keys(open)) {
		end(pkg)
	}
	if err == nil && !anyEvent && (lastWasDamaged || r.damaged > 0) {
		return errors.New("its events are not as go test -json writes them, one JSON object on each line")
	}
	return err
}
