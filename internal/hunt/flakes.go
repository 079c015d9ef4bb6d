package hunt

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/flakelab/flakelab/internal/gate"
	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/history"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Flakes hunts the failures of a job's flaky tests, under the job's flags. The result is
// nil if it had none.
func Flakes(ctx context.Context, o Options, job *gate.Result) (*Reproduction, error) {
	failures := flakyFailures(job)
	if failures == nil {
		return nil, nil
	}
	o.Tests.Flags, o.Tests.Env = skippingQuarantine(job, failures).Without("o"), job.Env
	return From(ctx, o, failures)
}

func flakyFailures(job *gate.Result) (failures []history.Failure) {
	var shuffle *int64
	if seed, err := strconv.ParseInt(job.Flags.Value("shuffle"), 10, 64); err == nil {
		shuffle = &seed
	}
	for _, top := range job.TopLevel() {
		failed := top.InnermostFailures()
		if len(failed) == 0 {
			failed = []*gate.Test{top}
		}
		for _, t := range failed {
			for _, attempt := range t.History {
				if t.Verdict == gate.Flaky && attempt.Result == gotest.Fail {
					failures = append(failures, history.Failure{Package: t.Package, Test: t.Test, Text: attempt.Output, Began: job.Started, Shuffle: shuffle})
				}
			}
		}
	}
	return failures
}

// skippingQuarantine keeps the hunt from running as company what the job has left out.
func skippingQuarantine(job *gate.Result, failures []history.Failure) gotest.Flags {
	var patterns []string
	for _, t := range job.Tests {
		isNamesake := func(f history.Failure) bool { return trial.Within(f.Test, t.Test) }
		if t.Verdict == gate.Quarantined && !slices.ContainsFunc(failures, isNamesake) {
			patterns = append(patterns, gotest.Exactly(t.Test))
		}
	}
	if users := job.Flags.Value("skip"); users != "" {
		patterns = append(patterns, users)
	}
	return job.Flags.With("skip", strings.Join(patterns, "|"))
}
