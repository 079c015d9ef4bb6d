package gate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/flakelab/flakelab/internal/gotest"
)

// runBatches keeps as many packages under test at once as one go test would.
func (j *job) runBatches(ctx context.Context, all []batch, round int) error {
	parallel, err := strconv.Atoi(j.tool.Flags.Value("p"))
	if err != nil || parallel < 1 {
		parallel = runtime.GOMAXPROCS(0)
	}
	slots, errs := make(chan struct{}, parallel), make([]error, len(all))
	var running sync.WaitGroup
	for i, b := range all {
		taken := min(len(b.suites), parallel)
		for range taken {
			slots <- struct{}{}
		}
		running.Go(func() {
			errs[i] = j.runBatch(ctx, b, round)
			for range taken {
				<-slots
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

// newProfile gives a command its own coverage file, since each would overwrite the last.
func (j *job) newProfile() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.profiles = append(j.profiles, filepath.Join(j.scratch, fmt.Sprint("cover", len(j.profiles))))
	return j.profiles[len(j.profiles)-1]
}

func (j *job) runBatch(ctx context.Context, b batch, round int) error {
	tool := j.tool
	tool.Flags = b.flags
	if tool.Flags.On("coverprofile") {
		tool.Flags = tool.Flags.With("coverprofile", j.newProfile())
	}
	if round > 0 {
		tool.Flags = tool.Flags.Without("cpuprofile", "memprofile", "blockprofile", "mutexprofile", "trace").With("vet", "off")
	}
	waiting := map[string]*suite{}
	var packages []string
	for _, s := range b.suites {
		waiting[s.ImportPath], packages = s, append(packages, s.ImportPath)
	}
	if len(b.suites) == len(j.suites) {
		packages = j.Packages // which is shorter, and may be a list of files
	}

	runs, builds := map[string]*gotest.Run{}, map[string]string{}
	var unwritten error
	anyFailed := false
	exit, stderr, err := tool.Test(ctx, packages, func(e gotest.Event, line []byte) {
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.Events != nil && e.Action != "" && unwritten == nil {
			_, unwritten = j.Events.Write(append(slices.Clip(line), '\n'))
		}
		j.showProgress(e, round)
		s := waiting[e.Package]
		if e.Action == "build-output" {
			builds[e.ImportPath] += e.Output
		} else if s != nil {
			if runs[e.Package] == nil {
				runs[e.Package] = new(gotest.Run)
			}
			run := runs[e.Package]
			if run.Add(e); run.Result != "" {
				j.finish(s, run, builds[run.FailedBuild])
				anyFailed = anyFailed || run.Result == gotest.Fail
				delete(waiting, e.Package)
				delete(runs, e.Package)
			}
		}
	})
	if err == nil && (len(waiting) > 0 || !exit.OK() && !anyFailed) {
		err = fmt.Errorf("go test ended with %s before it had reported on every package\n%s", exit.Status, strings.TrimSpace(stderr))
	}
	return errors.Join(err, unwritten)
}

func (j *job) showProgress(e gotest.Event, round int) {
	summary := e.Test == "" && (strings.HasPrefix(e.Output, "ok  \t") || strings.HasPrefix(e.Output, "FAIL\t"))
	if summary && round > 0 {
		j.Progress(strings.TrimSuffix(e.Output, "\n") + "\t(run again)\n")
	} else if summary || j.tool.Flags.On("v") && e.Output != "" {
		j.Progress(e.Output)
	}
}

func (j *job) finish(s *suite, run *gotest.Run, buildOutput string) {
	if run.FailedBuild == "" {
		s.absorb(run)
		return
	}
	j.result.BuildFailed, s.stopped = true, true
	s.failPackage("the build failed", buildOutput)
}
