package search

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/diagnose"
	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// candidate is a failure that has been seen, and may become a finding.
type candidate struct {
	trial.Signature
	message   string
	isOutside bool
	firstSeen time.Time
	sightings int
	// isUnwanted is set while no sighting has matched what the user asked for.
	isUnwanted bool
	// siblings counts the earlier candidates that differ only in their subtest.
	siblings int

	// diagnosis belongs to another goroutine while isBusy is set.
	diagnosis   *diagnose.Case
	isBusy      bool
	waiting     []diagnose.Sighting
	hasWaited   map[uint64]bool // the plans with holds that have been in waiting
	isFollowed  bool
	lastOutcome time.Time // of a conclusion, or else of the first sighting
	finding     *diagnose.Finding
}

// cases hands the failures of a package to their diagnoses.
type cases struct {
	s    *scheduler
	all  []*candidate
	of   map[string][]*candidate // by test
	busy int
	// hasNews is set when a diagnosis has ended a step.
	hasNews bool
	// allFoundAt is when every open test had an urgent finding. It is zero until then.
	allFoundAt time.Time
}

func newCases(s *scheduler) *cases { return &cases{s: s, of: map[string][]*candidate{}} }

// observe files the failures of a run under their signatures.
func (cs *cases) observe(o trial.Outcome) {
	for _, f := range o.Failures {
		// Running each test alone shows whose doing a failure outside the tests is.
		if cs.s.survey.named[f.Test] == nil || f.Outside && len(o.Plan.Tests) > 1 && cs.hasFailureOutside() {
			continue
		}
		c := cs.candidateFor(o, f)
		c.sightings++
		// A hang that we cut short may yet turn into the failure that the user saw.
		if match := cs.s.options.Match; match != nil && f.Kind != trial.Hang && !match.MatchString(f.Text) {
			continue
		}
		if c.isUnwanted {
			c.isUnwanted, c.firstSeen, c.lastOutcome = false, time.Now(), time.Now()
			c.diagnosis = diagnose.NewCase(cs.diagnosisOptions(), f)
		}
		c.queue(diagnose.SightingIn(o, f))
	}
}

func (cs *cases) hasFailureOutside() bool {
	return slices.ContainsFunc(cs.all, func(c *candidate) bool { return c.isOutside })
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
	c := &candidate{Signature: f.Signature, message: f.Message, isOutside: f.Outside, isUnwanted: true, siblings: siblings, hasWaited: map[uint64]bool{}}
	cs.all, cs.of[f.Test] = append(cs.all, c), append(cs.of[f.Test], c)
	return c
}

func (cs *cases) diagnosisOptions() diagnose.Options {
	s := cs.s
	return diagnose.Options{
		Pool: s.Pool, MaxStall: s.options.MaxStall, RemoteFrom: s.options.RemoteFrom, Match: s.options.Match,
		Observe: func(o trial.Outcome) {
			if !o.OK() {
				s.inbox.post(func() { cs.observe(o) })
			}
		},
	}
}

// queue keeps the sightings with the shortest holds in front.
func (c *candidate) queue(s diagnose.Sighting) {
	const mostWaiting = 300
	if s.Plan.Holds != nil {
		if c.hasWaited[s.Plan.Key()] {
			return
		}
		c.hasWaited[s.Plan.Key()] = true
	}
	s.Text, s.Excerpt = "", "" // the diagnosis sees them again
	at, _ := slices.BinarySearchFunc(c.waiting, s.Plan.TimeHeld()+1, func(waiting diagnose.Sighting, held time.Duration) int {
		return cmp.Compare(waiting.Plan.TimeHeld(), held)
	})
	c.waiting = slices.Insert(c.waiting, at, s)
	c.waiting = c.waiting[:min(len(c.waiting), mostWaiting)]
}

func (c *candidate) takeSightings() (taken []diagnose.Sighting) {
	for ; len(c.waiting) > 0 && len(taken) < c.diagnosis.SightingsAtOnce(); c.waiting = c.waiting[1:] {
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
		isDue := !c.diagnosis.IsConcluded && c.isFollowed && (isEnding || cs.isOverdue(c))
		if !isDue && !(isEnding && c.isFollowed) {
			if sightings := c.takeSightings(); sightings != nil {
				c.isFollowed = true
				cs.step(ctx, c, timeLeft, func(ctx context.Context) error { return c.diagnosis.Follow(ctx, sightings...) })
				continue
			}
		}
		if isDue || !c.diagnosis.IsConcluded && c.isFollowed && cs.hasHadItsChances(c) {
			cs.step(ctx, c, timeLeft, c.diagnosis.Conclude)
		}
	}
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

// hasHadItsChances reports whether a better sighting is unlikely to come soon.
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
	c.isBusy, cs.hasNews = false, true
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
	if c.finding != nil && c.finding.Cause != diagnose.Unknown && c.finding.IsUrgent(cs.s.options.Match != nil) {
		cs.s.survey.named[c.Test].isFound = true
	}
	isSought := func(t *test) bool { return !t.isFound && t.stage != skipped }
	if cs.allFoundAt.IsZero() && !slices.ContainsFunc(cs.s.survey.tests, isSought) {
		cs.allFoundAt = time.Now()
	}
}

func (c *candidate) hasWork() bool {
	return !c.isUnwanted && (c.isBusy || len(c.waiting) > 0 || c.isFollowed && !c.diagnosis.IsConcluded)
}

func (cs *cases) hasWork() bool { return slices.ContainsFunc(cs.all, (*candidate).hasWork) }

// hasSightingsWaiting reports whether a failure that has no finding yet may get a better lead.
func (cs *cases) hasSightingsWaiting() bool {
	return slices.ContainsFunc(cs.all, func(c *candidate) bool { return c.finding == nil && len(c.waiting) > 0 })
}
