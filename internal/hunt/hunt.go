// Package hunt makes a flaky Go test fail on demand, names the cause, and checks
// a fix.
//
// A hunt alternates between two phases. The search runs many conditions side by
// side, and treats what it sees only as leads. An inquiry then takes one lead,
// runs one copy at a time, shrinks the condition, and confirms it against a
// control on fresh runs. Only an inquiry makes a finding.
package hunt

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/proc"
)

// DefaultMaxStall is the longest stall injected unless the user asks for more.
// A container that has used up its CPU quota stands still for up to 100 ms at a
// time, and on a busy machine a thread can miss two such turns.
const DefaultMaxStall = 250 * time.Millisecond

// Options says what to hunt, and how.
type Options struct {
	Dir      string   // where go commands run; empty for the working directory
	Env      []string // added for go commands
	Packages []string
	Flags    gotest.Flags // -run selects the tests
	Match    *regexp.Regexp
	Budget   time.Duration // for the search; builds do not count
	MaxStall time.Duration
	// Brief ends the hunt at its first finding, or once the likeliest conditions
	// have each had a turn, however long that takes on this machine. It leaves
	// out the race detector.
	Brief bool
	Seed  uint64
	// Shard is taken modulo Shards, so both 0 to N-1 and 1 to N name them all.
	Shard, Shards int
	Out           string // folder for recipes
	Progress      func(done, total int)

	// extension is how long past its budget a hunt may go to finish its sweep.
	extension time.Duration
}

// Hunt searches for failures, and saves a recipe for each. If ctx ends, the
// result holds what was found until then.
func Hunt(ctx context.Context, o Options) (*Result, error) {
	scratch, remove, err := proc.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	subjects, err := findSubjects(ctx, o, scratch)
	if err != nil {
		return nil, err
	}
	return huntIn(ctx, subjects, o)
}

var errNothingRan = errors.New("no selected test ran to an end: each was skipped, or is slower than the budget")

func huntIn(ctx context.Context, subjects []*subject, o Options) (*Result, error) {
	result := &Result{Format: 1, Findings: []*Finding{}, Tried: []Tried{}, Swept: true, MaxStall: Duration(o.MaxStall), Seed: o.Seed}
	o.Shards = max(1, o.Shards)
	var firstBuilt time.Time
	var spent time.Duration
	for i, s := range subjects {
		// One build cannot keep two CPUs busy, so the instrumented one starts with it.
		start, builder := time.Now(), newBuilder(ctx, s)
		builder.start(flavour{withPoints: true})
		if _, err := s.program(ctx, flavour{}); err != nil {
			builder.stop()
			return result, err
		}
		result.BuildSeconds += time.Since(start).Seconds()
		if i == 0 {
			firstBuilt = time.Now()
		}
		h := newHunter(s, o, (o.Budget-spent)/time.Duration(len(subjects)-i))
		h.firstBuilt, h.builder = firstBuilt, builder
		h.report = func() { o.Progress(int(min(spent+time.Since(h.began), o.Budget).Seconds()), int(o.Budget.Seconds())) }
		err := h.hunt(ctx)
		spent += time.Since(h.began)
		result.Seconds = spent.Seconds()
		if err := errors.Join(err, h.addTo(result)); err != nil {
			return result, err
		}
	}
	if len(result.Findings) == 0 && result.Unexplained == 0 && o.Match == nil {
		return result, errNothingRan
	}
	return result, nil
}
