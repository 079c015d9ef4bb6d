package search

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

var (
	plainBuild        = trial.Build{}
	instrumentedBuild = trial.Build{Instrumented: true}
	raceBuild         = trial.Build{Race: true}
)

type buildState int

const (
	notBuilt buildState = iota
	pending
	ready
	failed
)

// builds is the state of a package's binaries.
type builds map[trial.Build]buildState

func (b builds) isReady(build trial.Build) bool   { return b[build] == ready }
func (b builds) hasFailed(build trial.Build) bool { return b[build] == failed }

func (b builds) isPending() bool {
	return b[plainBuild] == pending || b[instrumentedBuild] == pending || b[raceBuild] == pending
}

// buildFirst waits until the search can begin. One build cannot keep two CPUs
// busy, so the instrumented one starts at once too.
func (s *scheduler) buildFirst(ctx context.Context) {
	earlier := s.builds
	s.builds = builds{}
	for _, build := range []trial.Build{plainBuild, instrumentedBuild, raceBuild} {
		if earlier.hasFailed(build) {
			s.builds[build] = failed
		} else if build != raceBuild {
			s.startBuild(ctx, build)
		}
	}
	// A short share would be over before any delay had been tried, and the first
	// turns of an earlier share need the points.
	needsBoth := s.share.length() < 2*time.Second || earlier != nil
	s.clock.waitForBuild(func() {
		for s.builds[plainBuild] == pending || needsBoth && s.builds.isPending() {
			<-s.inbox.signal
			s.inbox.deliver()
		}
	})
	if s.clock.firstBuilt.IsZero() {
		s.clock.firstBuilt = time.Now()
	}
}

func (s *scheduler) startBuild(ctx context.Context, build trial.Build) {
	s.builds[build] = pending
	go func() {
		notes, err := s.Build(ctx, build)
		s.inbox.post(func() {
			switch {
			case err == nil:
				s.builds[build] = ready
			case ctx.Err() != nil:
				s.builds[build] = notBuilt
			default:
				s.buildFailed(build, err)
			}
			for _, note := range notes {
				s.note(note)
			}
		})
	}()
}

func (s *scheduler) buildFailed(build trial.Build, err error) {
	s.builds[build] = failed
	reason := err.Error()
	reason = reason[strings.LastIndexByte(reason, '\n')+1:]
	switch build {
	case plainBuild:
		s.err = err
	case raceBuild:
		s.note("The race detector is unavailable: " + reason)
	default:
		s.note("No delay could be injected in " + s.ImportPath + ": " + reason)
	}
}

// considerRaceBuild waits until delays have had their chance, because the first
// build with -race on a machine compiles the standard library.
func (s *scheduler) considerRaceBuild(ctx context.Context, isOutOfPlans bool) {
	patience := min(3*time.Second, s.share.length()/2)
	now := s.clock.spent()
	if s.builds[raceBuild] != notBuilt || s.builds.isPending() {
		return
	}
	haveDelaysRun := isOutOfPlans && s.survey.isTraced()
	if !haveDelaysRun && now-s.share.start < patience {
		return
	}
	wantsRace := func(l *lane) bool {
		isInTime := now < s.share.end || l.account.isEssential
		return isInTime && (len(l.first) > 0 && l.first[0].Race || l.account.strategy == Race{} && l.later != nil && !s.HasRace)
	}
	if slices.ContainsFunc(s.accounts, func(a *account) bool { return slices.ContainsFunc(a.lanes, wantsRace) }) {
		s.startBuild(ctx, raceBuild)
	}
}
