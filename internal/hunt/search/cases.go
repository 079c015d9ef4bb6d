package search

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// candidate is a failure that has been seen, and may become a finding.
type candidate struct {
	trial.Signature
	message   string
	firstSeen time.Time
	// isUnwanted is set while no failed run has matched what the user asked for.
	isUnwanted bool
	// isOnTrueClock is set once it has failed with no time skipped and no clock set.
	isOnTrueClock bool
	// siblings counts the earlier candidates that differ only in their subtest.
	siblings int

	// diagnosis belongs to another goroutine while isBusy is set.
	diagnosis   *diagnose.Case
	isBusy      bool
	waiting     []diagnose.FailedRun
	hasWaited   map[uint64]bool // the plans with holds that have been in waiting
	isFollowed  bool
	lastOutcome time.Time // of a conclusion, or else of the first failed run
	finding     *diagnose.Finding
}

// cases hands the failures of a package to their diagnoses.
type cases struct {
	s    *scheduler
	all  []*candidate
	of   map[string][]*candidate // by test
	busy int
	// attributed has the failures outside the tests that have been looked into.
	attributed map[trial.Signature]bool
	// allFoundAt is when every open test had an urgent finding. It is zero until then.
	allFoundAt time.Time
}

func newCases(s *scheduler) *cases {
	return &cases{s: s, of: map[string][]*candidate{}, attributed: map[trial.Signature]bool{}}
}

// observe files the failures of a run under their signatures.
func (cs *cases) observe(o trial.Outcome) {
	for _, f := range o.Failures {
		if f.Outside && len(o.Plan.Tests) > 1 {
			cs.attribute(o, f)
		} else {
			cs.file(o, f)
		}
	}
}

func (cs *cases) file(o trial.Outcome, f trial.Failure) {
	if !cs.s.survey.isOwnAffair(f, o.Plan) || cs.s.survey.named[f.Test].wasExplained(f) {
		return
	}
	c := cs.candidateFor(o, f)
	// A hang that we cut short may yet turn into the failure that the user saw.
	if match := cs.s.match(); match != nil && f.Kind != trial.Hang && !match(f) {
		return
	}
	if c.isUnwanted {
		c.isUnwanted, c.firstSeen, c.lastOutcome = false, time.Now(), time.Now()
		c.diagnosis = diagnose.NewCase(cs.diagnosisOptions(), f)
	}
	c.isOnTrueClock = c.isOnTrueClock || !o.Plan.SkipIdle && !o.Plan.Clock.IsSet()
	c.queue(diagnose.FailedRunIn(o, f))
}

// attribute looks for the test behind a failure outside the tests, such as that of a
// leak check. It does so once for each such failure.
func (cs *cases) attribute(o trial.Outcome, f trial.Failure) {
	anyTests := trial.Signature{Kind: f.Kind, Detail: f.Detail}
	isKnown := func(c *candidate) bool { return c.Kind == f.Kind && c.Detail == f.Detail }
	if !cs.attributed[anyTests] && !slices.ContainsFunc(cs.all, isKnown) {
		cs.attributed[anyTests] = true
		cs.halve(o, f)
	}
}

// halve runs each half of the tests, and goes on with the first that fails so too.
func (cs *cases) halve(o trial.Outcome, f trial.Failure) {
	tests := o.Plan.Tests
	var halves []trial.Plan
	for _, half := range [][]string{tests[:len(tests)/2], tests[len(tests)/2:]} {
		halves = append(halves, o.Plan.With(func(p *trial.Plan) { p.Tests, p.Limit = half, 0 }))
	}
	l := cs.s.timing.addLane(cs.s.survey.selectedIn(o.Plan), halves[0])
	l.isExact = true
	l.then = func(half trial.Outcome) {
		halves = halves[1:]
		i := slices.IndexFunc(half.Failures, func(again trial.Failure) bool { return again.Outside && again.Detail == f.Detail })
		switch {
		case i >= 0 && len(half.Plan.Tests) > 1:
			cs.halve(half, half.Failures[i])
		case i >= 0:
			cs.file(half, half.Failures[i])
		case len(halves) > 0:
			l.first = halves[:1:1]
		case len(l.tests) > 0: // it takes several, or is rare, so the last test stands for them
			cs.file(o, f)
		}
	}
}

// forgetPlans lets a test whose search starts again show its failures again.
func (cs *cases) forgetPlans(t *test) {
	for _, c := range cs.of[t.name] {
		clear(c.hasWaited)
	}
}

func (cs *cases) candidateFor(o trial.Outcome, f trial.Failure) *candidate {
	siblings := 0
	for _, c := range cs.of[f.Test] {
		if c.Kind != f.Kind || c.At != f.At || c.Detail != f.Detail {
			continue
		}
		if o.StandsFor(f.Name(), c.Name()) {
			return c
		}
		siblings++
	}
	c := &candidate{Signature: f.Signature, message: f.Message, isUnwanted: true, siblings: siblings, hasWaited: map[uint64]bool{}}
	cs.all, cs.of[f.Test] = append(cs.all, c), append(cs.of[f.Test], c)
	return c
}

func (cs *cases) diagnosisOptions() diagnose.Options {
	s := cs.s
	return diagnose.Options{
		Pool: s.Pool, MaxStall: s.options.MaxStall, RemoteFrom: s.options.RemoteFrom, Match: s.match(),
		Observe: func(o trial.Outcome) {
			if !o.OK() {
				s.inbox.post(func() { cs.observe(o) })
			}
		},
	}
}

// effortFor orders the failed runs of one failure. Many repeats, or a long stall, give
// a rare failure many chances, and so say least about its cause.
func effortFor(plan trial.Plan) time.Duration {
	return plan.TimeHeld() + time.Duration(plan.Repeats)*time.Millisecond
}

// queue keeps the failed runs that took least effort in front.
func (c *candidate) queue(s diagnose.FailedRun) {
	const mostWaiting = 300
	if s.Plan.Holds != nil {
		if c.hasWaited[s.Plan.Key()] {
			return
		}
		c.hasWaited[s.Plan.Key()] = true
	}
	s.Text, s.Excerpt = "", "" // the diagnosis sees them again
	at := slices.IndexFunc(c.waiting, func(waiting diagnose.FailedRun) bool { return effortFor(waiting.Plan) > effortFor(s.Plan) })
	if at < 0 {
		at = len(c.waiting)
	}
	c.waiting = slices.Insert(c.waiting, at, s)
	c.waiting = c.waiting[:min(len(c.waiting), mostWaiting)]
}

func (c *candidate) takeFailedRuns() (taken []diagnose.FailedRun) {
	for ; len(c.waiting) > 0 && len(taken) < c.diagnosis.FailedRunsAtOnce(); c.waiting = c.waiting[1:] {
		if c.diagnosis.Wants(c.waiting[0]) {
			taken = append(taken, c.waiting[0])
		}
	}
	return taken
}

// advance starts the next step of each diagnosis, as far as there is room. At the
// end of a share, what has been followed once is concluded.
func (cs *cases) advance(ctx context.Context, isEnding bool) {
	s := cs.s
	mostAtOnce := 3 * s.Machine.CPUs
	timeLeft := s.share.endDiagnosis - s.clock.spent()
	if ctx.Err() != nil || s.err != nil || timeLeft <= 0 || s.options.StopAtFirst && s.hasUrgentFinding() {
		return
	}
	for _, c := range cs.idleByUrgency() {
		if cs.busy >= mostAtOnce {
			return
		}
		if work := cs.nextStep(c, isEnding); work != nil {
			cs.step(ctx, c, timeLeft, work)
		}
	}
}

// nextStep returns what a diagnosis should do now, or nil.
func (cs *cases) nextStep(c *candidate, isEnding bool) func(context.Context) error {
	canConclude := c.isFollowed && !c.diagnosis.IsConcluded
	switch {
	case canConclude && (isEnding || cs.isOverdue(c)):
		return c.diagnosis.Conclude
	case c.isFollowed && isEnding:
		return nil
	}
	if failedRuns := c.takeFailedRuns(); failedRuns != nil {
		c.isFollowed = true
		return func(ctx context.Context) error { return c.diagnosis.Follow(ctx, failedRuns...) }
	}
	if canConclude && cs.hasHadItsChances(c) {
		return c.diagnosis.Conclude
	}
	return nil
}

// idleByUrgency puts a failure that has no finding before one that has, and the
// first subtest to fail at a line before the others.
func (cs *cases) idleByUrgency() []*candidate {
	idle := slices.DeleteFunc(slices.Clone(cs.all), func(c *candidate) bool { return c.isBusy || !c.hasWork() })
	urgency := func(c *candidate) int {
		if c.finding != nil {
			return c.siblings + 1
		}
		return c.siblings
	}
	slices.SortStableFunc(idle, func(a, b *candidate) int { return urgency(a) - urgency(b) })
	return idle
}

// hasHadItsChances reports whether a better failed run is unlikely to come soon.
func (cs *cases) hasHadItsChances(c *candidate) bool {
	return c.diagnosis.IsSettled() || cs.s.survey.hasHadFirstTurns(cs.s.survey.named[c.Test], true)
}

// isOverdue keeps an interrupted or a crowded hunt from ending with nothing concluded.
func (cs *cases) isOverdue(c *candidate) bool {
	return time.Since(c.lastOutcome) > max(cs.s.share.length()/5, time.Second)
}

func (cs *cases) step(ctx context.Context, c *candidate, timeLeft time.Duration, work func(context.Context) error) {
	c.isBusy = true
	cs.busy++
	go func() {
		ctx, cancel := context.WithTimeout(ctx, timeLeft)
		defer cancel()
		err := work(ctx)
		if errors.Is(err, ctx.Err()) {
			err = nil
		}
		cs.s.inbox.post(func() { cs.stepEnded(c, err) })
	}()
}

func (cs *cases) stepEnded(c *candidate, err error) {
	c.isBusy = false
	cs.busy--
	if err != nil {
		cs.s.err = err
	}
	if c.finding != c.diagnosis.Finding || c.diagnosis.IsConcluded {
		c.finding, c.lastOutcome = c.diagnosis.Finding, time.Now()
	}
	if c.finding != nil && c.finding.FailsAlone {
		cs.s.survey.close(c.finding.Failed)
	}
	cs.s.survey.named[c.Test].isFound = cs.isExplained(c.Test)
	isSought := func(t *test) bool { return !t.isFound && t.stage != skipped }
	if slices.ContainsFunc(cs.s.survey.tests, isSought) {
		cs.allFoundAt = time.Time{}
	} else if cs.allFoundAt.IsZero() {
		cs.allFoundAt = time.Now()
	}
}

// isExplained reports whether a test has urgent findings, each with a cause. More search
// may bring the failed run that explains an unknown one.
func (cs *cases) isExplained(test string) bool {
	// A hang and the time-out in which it ends are two candidates, but one failure.
	hasCause := map[trial.Signature]bool{}
	for _, f := range cs.findingsOf(test) {
		if f.IsUrgent(cs.s.options.Match != nil) {
			hasCause[f.Failed.Signature] = hasCause[f.Failed.Signature] || f.Cause != diagnose.Unknown
		}
	}
	return len(hasCause) > 0 && !slices.Contains(slices.Collect(maps.Values(hasCause)), false)
}

// findingsOf returns those of this search and of earlier ones.
func (cs *cases) findingsOf(test string) []*diagnose.Finding {
	findings := slices.Clone(cs.s.survey.named[test].earlier)
	for _, c := range cs.of[test] {
		if cs.s.isReported(c) {
			findings = append(findings, c.finding)
		}
	}
	return findings
}

func (c *candidate) hasWork() bool {
	return !c.isUnwanted && (c.isBusy || len(c.waiting) > 0 || c.isFollowed && !c.diagnosis.IsConcluded)
}

func (cs *cases) hasWork() bool { return slices.ContainsFunc(cs.all, (*candidate).hasWork) }

// hasFailedRunsWaiting reports whether a failure that has no finding yet has runs left to follow.
func (cs *cases) hasFailedRunsWaiting() bool {
	return slices.ContainsFunc(cs.all, func(c *candidate) bool { return c.finding == nil && len(c.waiting) > 0 })
}
