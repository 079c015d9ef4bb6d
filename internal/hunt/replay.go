package hunt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/signature"
)

// Replayed is the result of running a recipe.
type Replayed struct {
	Format    int    `json:"format"`
	Package   string `json:"package"`
	Test      string `json:"test"`
	Condition string `json:"condition"`
	Rate
	Failure string `json:"failure,omitempty"` // the first, in brief
	// Doubts are the reasons why passing runs say nothing about the recipe.
	Doubts []string `json:"doubts,omitempty"`
}

// player runs a recipe in one checkout.
type player struct {
	*subject
	recipe Recipe
	// conditions are taken in turn. There is one, unless the recipe's delay point
	// is gone and every point of its function stands in for it.
	conditions []condition
	limit      time.Duration
	usual      time.Duration
	result     Replayed
	unreached  int
	// warmUp is the run that prepare made, unless that was instrumented.
	warmUp outcome
}

func (p *player) doubt(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.result.Doubts, text) {
		p.result.Doubts = append(p.result.Doubts, text)
	}
}

// Replay runs a recipe a number of times, one run at a time.
func Replay(ctx context.Context, recipe Recipe, runs int, o Options) (*Replayed, error) {
	scratch, remove, err := proc.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	p, err := newPlayer(ctx, recipe, o, scratch)
	if err != nil {
		return nil, err
	}
	if recipe.HangAfter > 0 {
		p.limit = time.Duration(recipe.HangAfter) + 10*max(0, p.usual-time.Duration(recipe.Usual))
	}
	for run := 0; run < runs && err == nil; run++ {
		err = p.play(ctx)
		o.Progress(run+1, runs)
	}
	p.finish()
	return &p.result, err
}

func newPlayer(ctx context.Context, r Recipe, o Options, scratch string) (*player, error) {
	o.Packages, o.Flags = []string{r.Package}, r.flags(o.Flags)
	subjects, err := findSubjects(ctx, o, scratch)
	if err != nil {
		return nil, err
	}
	p := &player{subject: subjects[0], recipe: r, result: Replayed{Format: 1, Package: r.Package, Test: r.Test}}
	c := condition{tests: []string{r.Test}, count: r.Repeats, Setting: r.Setting, withPoints: r.Stalls != nil}
	if r.Order != nil {
		known := p.allTests()
		c.tests = slices.DeleteFunc(slices.Clone(r.Order), func(name string) bool {
			if !slices.Contains(known, name) {
				p.doubt("The recipe runs %s, which no longer exists.", name)
			}
			return !slices.Contains(known, name)
		})
	}
	return p, p.prepare(ctx, c)
}

// prepare runs the tests once without stalls, to learn their time and the
// points they reach in this checkout, and then places the stalls.
func (p *player) prepare(ctx context.Context, c condition) error {
	p.conditions, p.result.Condition = []condition{c}, p.recipe.Describe()
	limit := p.timeout()
	if p.recipe.HangAfter > 0 {
		limit = max(patientLimit, time.Duration(p.recipe.HangAfter))
	}
	o, err := p.run(ctx, condition{tests: c.tests, Setting: Setting{Race: c.Race}, withPoints: c.withPoints}, limit)
	if err != nil {
		return err
	}
	if !o.timedOut() {
		p.usual = o.exit.Wall
	}
	if !c.withPoints {
		p.warmUp = o
	}
	program, _ := p.program(ctx, c.flavour())
	stalls, gone := slices.Clone(p.recipe.Stalls), false
	for i, s := range stalls {
		point, found := program.Find(s.Place)
		if !found {
			gone = true
			continue
		}
		stalls[i].Place = program.Points[point].Place
		// A fix may have made the point's later hits unnecessary.
		shift := max(0, s.FirstHit-max(1, o.hits[point]))
		c.delays = append(c.delays, inject.Delay{Point: point, First: s.FirstHit - shift, Last: s.LastHit - shift, For: time.Duration(s.For)})
	}
	moved := p.recipe
	moved.Stalls = stalls
	p.conditions, p.result.Condition = []condition{c}, moved.Describe()
	if gone {
		p.standIn(program, c, o.hits)
	}
	p.limit = min(p.timeout(), max(patientLimit, time.Duration(p.recipe.HangAfter))+30*p.usual*time.Duration(c.repeats())+p.conditions[0].stall())
	return nil
}

// standIn stalls each reached point of the function that held a vanished one.
func (p *player) standIn(program *inject.Program, c condition, hits map[int]int) {
	var conditions []condition
	for _, s := range p.recipe.Stalls {
		if _, found := program.Find(s.Place); found {
			continue
		}
		inFunction := program.InFunctionOf(s.Place)
		for _, point := range slices.Sorted(maps.Keys(hits)) {
			if first := min(s.FirstHit, hits[point]); slices.Contains(inFunction, point) {
				conditions = append(conditions, c.with(func(c *condition) {
					c.delays = append(c.delays, inject.Delay{Point: point, First: first, Last: first + s.LastHit - s.FirstHit, For: time.Duration(s.For)})
				}))
			}
		}
		if conditions == nil {
			p.doubt("The delay point (%s in %s) is gone, and the test reaches nothing else in that function.", s.Statement, s.Function)
			p.result.Condition = "without the recipe's stall"
			return
		}
		p.conditions = conditions
		p.result.Condition = fmt.Sprintf("a stall of %v at each of the %d points reached in %s in turn, since the recipe's statement is gone", s.For, len(conditions), s.Function)
	}
}

// play makes one run, and counts it if the test really ran.
func (p *player) play(ctx context.Context) error {
	c := p.conditions[p.result.Runs%len(p.conditions)]
	o, err := p.run(ctx, c, p.limit)
	if err != nil {
		return err
	}
	p.result.Runs++
	if p.countFailure(o) {
		return nil
	}
	for _, name := range c.tests {
		if !passed(o, name) && (slices.Contains(p.selected, name) || o.exit.OK()) {
			p.doubt("%s was skipped or did not run.", name)
		}
	}
	if want := p.recipe.Subtest; want != "" && !slices.ContainsFunc(o.run.Attempts, func(a *gotest.Attempt) bool {
		return a.Result == gotest.Pass && (a.Test == want || signature.Normalise(a.Test) == signature.Normalise(want))
	}) {
		p.doubt("%s, which is what failed, was skipped or did not run.", want)
	}
	if slices.ContainsFunc(c.delays, func(d inject.Delay) bool { return o.hits[d.Point] < d.First }) {
		p.unreached++
	}
	return nil
}

func (p *player) countFailure(o outcome) bool {
	i := slices.IndexFunc(o.failures, func(f failure) bool { return f.outside || slices.Contains(p.selected, f.test) })
	if i >= 0 {
		if p.result.Failures++; p.result.Failures == 1 {
			p.result.Failure = p.brief(o.failures[i])
		}
	}
	return i >= 0
}

// finish forgives a point that is missed now and then, as one on a race is.
func (p *player) finish() {
	if 2*p.unreached > p.result.Runs {
		p.doubt("The delay point was not reached in %d of %d runs.", p.unreached, p.result.Runs)
	}
}
