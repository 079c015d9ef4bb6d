package search

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// account is the time that one strategy has had in one package.
type account struct {
	Profile
	strategy    Strategy // nil for the runs that time the tests
	isEssential bool
	lanes       []*lane

	spent         time.Duration
	spentOn       map[*test]time.Duration
	runs, running int
}

// A lane is the plans of one strategy for one test, one batch or the package.
type lane struct {
	account *account
	// tests are those that are not searched until the lane has had its first turn.
	tests []*test
	first []trial.Plan
	// planned is the length that the strategy gave the first turn.
	planned int
	// repeated has the plans of the first turn that have been given a second run.
	repeated map[uint64]bool
	// inFirst and inLater count the runs under way.
	inFirst, inLater int
	// isExact keeps its plans as they are, whatever is learnt of their tests.
	isExact bool
	// isUrgent puts it before the other lanes of its strategy.
	isUrgent bool
	// then, if set, is given the outcome of each run.
	then func(trial.Outcome)

	// later starts the plans that follow the first turn.
	later     func() iter.Seq[trial.Plan]
	pull      func() (trial.Plan, bool)
	stop      func()
	upcoming  *trial.Plan
	spent     time.Duration
	isDropped bool
}

func (a *account) addLane(tests []*test, first ...trial.Plan) *lane {
	l := &lane{account: a, tests: tests, first: first, repeated: map[uint64]bool{}}
	a.lanes = append(a.lanes, l)
	for _, t := range tests {
		t.lanes = append(t.lanes, l)
	}
	return l
}

// ask gives an account's strategy a lane, without the plans that an earlier search has run.
func (s *scheduler) ask(a *account, tests []*test, known Known) {
	l := a.addLane(tests, a.strategy.First(known)...)
	if s.isResumed {
		l.first = slices.DeleteFunc(l.first, func(plan trial.Plan) bool { return s.isDone(l, plan) })
	}
	l.planned = len(l.first)
	l.later = func() iter.Seq[trial.Plan] { return a.strategy.Later(known) }
}

func (l *lane) hasHadFirstTurn() bool { return l.isDropped || len(l.first) == 0 && l.inFirst == 0 }

// peek returns the lane's next plan, of its first turn or of the later ones.
func (l *lane) peek(isFirst bool) (trial.Plan, bool) {
	switch {
	case l.isDropped || isFirst != (len(l.first) > 0):
		return trial.Plan{}, false
	case isFirst:
		return l.first[0], true
	case l.upcoming != nil:
		return *l.upcoming, true
	case l.later == nil:
		return trial.Plan{}, false
	case l.pull == nil:
		l.pull, l.stop = iter.Pull(l.later())
	}
	plan, more := l.pull()
	if more {
		l.upcoming = &plan
	} else {
		l.later = nil
	}
	return plan, more
}

// advance passes the plan that peek has returned.
func (l *lane) advance() {
	if len(l.first) > 0 {
		l.first = l.first[1:]
	} else {
		l.upcoming = nil
	}
}

func (l *lane) drop() {
	if l.stop != nil {
		l.stop()
	}
	l.isDropped, l.first, l.later = true, nil, nil
}

func (l *lane) charge(time time.Duration) {
	l.spent += time
	l.account.spent += time
	l.account.spentOn[l.owner()] += time
	if len(l.tests) == 1 {
		l.tests[0].spent += time
	}
}

// owner returns the test that pays for the lane, together with its other subtests.
func (l *lane) owner() *test {
	if len(l.tests) == 0 {
		return nil
	}
	return l.tests[0]
}

// goesBefore puts the test that has had least first, so that a slow test cannot
// starve a quick one, nor can one with many subtests.
func (l *lane) goesBefore(other *lane) bool {
	if l.isUrgent != other.isUrgent {
		return l.isUrgent
	}
	spentOn := l.account.spentOn
	return cmp.Or(cmp.Compare(spentOn[l.owner()], spentOn[other.owner()]), cmp.Compare(l.spent, other.spent)) < 0
}

func haveHadFirstTurn(lanes []*lane, onlyEssential bool) bool {
	return !slices.ContainsFunc(lanes, func(l *lane) bool {
		return !l.hasHadFirstTurn() && (l.account.isEssential || !onlyEssential)
	})
}
