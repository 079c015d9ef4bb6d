package diagnose

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Chance is blamed only if one choice brings the failure every time, and another
// choice of the same kind, its contrary, never does.

// valuesOf returns how many values of a choice are worth trying first.
func valuesOf(kind inject.Chance) int {
	if kind == inject.Select {
		return 4
	}
	return inject.MapOffsets + 4
}

// contraries has the value of the contrary for each kind that a plan chooses.
type contraries map[inject.Chance]int

func withValue(plan trial.Plan, kind inject.Chance, value int) trial.Plan {
	return plan.With(func(p *trial.Plan) {
		for i := range p.Choices {
			if p.Choices[i].Kind == kind {
				p.Choices[i].Value = value
			}
		}
	})
}

func withoutChoices(plan trial.Plan, kind inject.Chance) trial.Plan {
	return plan.With(func(p *trial.Plan) {
		if p.Choices = slices.DeleteFunc(p.Choices, func(c inject.Choice) bool { return c.Kind == kind }); len(p.Choices) == 0 {
			p.Choices = nil
		}
	})
}

func choiceIn(plan trial.Plan, kind inject.Chance) (inject.Choice, bool) {
	i := slices.IndexFunc(plan.Choices, func(c inject.Choice) bool { return c.Kind == kind })
	if i < 0 {
		return inject.Choice{}, false
	}
	return plan.Choices[i], true
}

// sourcesIn returns those that runs of a plan meet: in the product, in the tests, and
// then in libraries.
func (x *experiment) sourcesIn(plan trial.Plan) []inject.Source {
	met := map[inject.Source]int{}
	for _, r := range x.tryAll(slices.Repeat([]trial.Plan{plan.Traced()}, 2)) {
		maps.Copy(met, r.Trace.Sources)
	}
	points := x.Pool.Points()
	distance := func(s inject.Source) int {
		switch p := points.At(s.Point); {
		case p.Library != "":
			return 2
		case p.InTest():
			return 1
		default:
			return 0
		}
	}
	return slices.SortedFunc(maps.Keys(met), func(a, b inject.Source) int {
		return cmp.Or(distance(a)-distance(b), a.Point-b.Point, cmp.Compare(a.Kind, b.Kind))
	})
}

func (x *experiment) ownAmong(sources []inject.Source) []inject.Source {
	return slices.DeleteFunc(sources, func(s inject.Source) bool { return x.Pool.Points().At(s.Point).Library != "" })
}

// withCasesOfAFailure returns the plan in which each select takes the case that it took in
// a failing run. Two selects may need different cases, which no one value gives them.
func (x *experiment) withCasesOfAFailure(plan trial.Plan, sources []inject.Source) []trial.Plan {
	selects := slices.DeleteFunc(slices.Clone(sources), func(s inject.Source) bool { return s.Kind != inject.Select })
	for try := x.affordable(plan, time.Second/2, 3, 30); try > 0 && x.err == nil; try-- {
		r := x.try(plan.Traced())
		if !r.failed {
			continue
		}
		taken := map[int]int{}
		for _, e := range r.Trace.Events {
			if e.Kind != inject.ReadyCases {
				continue
			}
			taken[e.Point] = e.Case
			if source := (inject.Source{Kind: inject.Select, Point: e.Point}); !slices.Contains(selects, source) {
				selects = slices.Insert(selects, 0, source)
			}
		}
		choice := trial.Plan{}.Choosing(0, inject.Select).Choices[0]
		for _, choice.Source = range selects {
			if value, isMet := taken[choice.Point]; isMet && len(plan.Choices) < inject.MaxChoices-len(inject.Chances) {
				choice.Value = value
				plan = plan.With(func(p *trial.Plan) { p.Choices = append(p.Choices, choice) })
			}
		}
		return []trial.Plan{plan}
	}
	return nil
}

// openChances returns the kinds among some sources that a plan does not choose yet.
func openChances(plan trial.Plan, sources []inject.Source) []inject.Chance {
	return slices.DeleteFunc(slices.Clone(inject.Chances), func(kind inject.Chance) bool {
		_, isChosen := choiceIn(plan, kind)
		return isChosen || !slices.ContainsFunc(sources, func(s inject.Source) bool { return s.Kind == kind })
	})
}

// tryChoices looks for choices under which a plan that fails at times always does, and
// explains that. It tries seeds for about as long as it is given.
func (x *experiment) tryChoices(plan trial.Plan, forSeeds time.Duration) (found bool) {
	if plan.Race || plan.Load.Kind != "" || !x.isControlled() || x.isHurried(plan) {
		return false
	}
	plan = x.quick(plan)
	sources := x.sourcesIn(plan)
	if cost := x.costOf(plan); cost > 50*time.Millisecond && !x.hasSoughtSeed {
		sources = x.ownAmong(sources) // nearly every test has a map in some library
	}
	kinds := openChances(plan, sources)
	var candidates []trial.Plan
	if slices.Contains(kinds, inject.Select) {
		candidates = x.withCasesOfAFailure(plan, sources)
	}
	for _, kind := range kinds {
		for value := range valuesOf(kind) {
			candidates = append(candidates, plan.Choosing(value, kind))
		}
	}
	for value := 0; len(kinds) > 1 && value < valuesOf(inject.Map); value++ {
		candidates = append(candidates, plan.Choosing(value, kinds...))
	}
	// A large map has more orders than a small one has offsets, so its seeds count too.
	if seeded := slices.DeleteFunc(kinds, func(kind inject.Chance) bool { return kind == inject.Select }); len(seeded) > 0 {
		const mostSeeds = 5000
		for seed := range x.affordable(plan, forSeeds, 0, mostSeeds) {
			candidates = append(candidates, plan.Choosing(valuesOf(inject.Rand)+seed, seeded...))
		}
	}

	falseLeadsLeft := 4
	for group := range slices.Chunk(candidates, 2*x.Pool.Machine.CPUs) {
		for i, r := range x.tryAll(group) {
			if !r.failed {
				continue
			}
			if isReliable, count := x.measureReliability(group[i]); isReliable {
				return x.explain(group[i], reliable)
			} else if count.Failures > 1 {
				x.addWeakPlan(group[i], count)
			}
			falseLeadsLeft--
		}
		if falseLeadsLeft <= 0 || x.isHurried(plan) {
			break
		}
	}
	return false
}

// findValue returns a value with which a plan fails reliably, or else passes so.
func (x *experiment) findValue(plan trial.Plan, kind inject.Chance, shouldFail bool) (value int, found bool) {
	const mostFalseLeads = 3
	falseLeads := 0
	for value := 0; value < valuesOf(kind) && falseLeads < mostFalseLeads && !x.isHurried(plan); value++ {
		changed := withValue(plan, kind, value)
		isAsWanted := func() bool { return x.try(changed).failed == shouldFail }
		if !isAsWanted() {
			continue
		}
		if likelier(0.5, 0.98, isAsWanted) && x.err == nil {
			return value, true
		}
		falseLeads++
	}
	return 0, false
}

// addDecisiveChoices is for a plan that fails often enough as it is, but might not
// under one outcome of a select, a map or a draw in the user's code.
func (x *experiment) addDecisiveChoices(plan trial.Plan) trial.Plan {
	if !x.isControlled() || x.isHurried(plan) {
		return plan
	}
	for _, kind := range openChances(plan, x.ownAmong(x.sourcesIn(plan))) {
		chosen := plan.Choosing(0, kind)
		if _, canPass := x.findValue(chosen, kind, false); canPass {
			if value, canFail := x.findValue(chosen, kind, true); canFail {
				plan = withValue(chosen, kind, value)
			}
		}
	}
	return plan
}

// fromFailingRepeat replaces repeats that only use up random numbers with a seed that
// starts where the failing one does.
func (x *experiment) fromFailingRepeat(plan trial.Plan, rate float64) trial.Plan {
	choice, isSeeded := choiceIn(plan, inject.Rand)
	if !isSeeded || plan.Repeats < 2 || len(plan.Tests) > 1 {
		return plan
	}
	seeded := plan.With(func(p *trial.Plan) { p.Choices = []inject.Choice{choice} })
	before := seeded.With(func(p *trial.Plan) { p.Repeats = x.try(plan).failure.Repeat - 1 })
	startUp := seeded.With(func(p *trial.Plan) { p.Tests, p.Repeats = nil, 0 })
	value := choice.Value + inject.Seeds*(x.try(before).Decided-x.try(startUp).Decided)
	once := withValue(plan, inject.Rand, value).With(func(p *trial.Plan) { p.Repeats = 0 })
	if value < 0 || value >= math.MaxInt32 || !x.stillFails(once, rate) {
		return plan
	}
	return once
}

// simplifyChoices drops those that have no contrary, and finds the lines of the others. A
// failure that comes under every choice and never without one is our own doing.
func (x *experiment) simplifyChoices(plan trial.Plan, rate float64) (_ trial.Plan, _ contraries, isOurDoing bool) {
	found := contraries{}
	for _, kind := range inject.Chances {
		choice, isChosen := choiceIn(plan, kind)
		if !isChosen {
			continue
		}
		if contrary, exists := x.findValue(plan, kind, false); exists {
			found[kind] = contrary
			if choice.Point == inject.NoPoint {
				plan = x.narrowChoice(plan, choice, contrary, min(rate, reliable))
			} else {
				plan = x.withoutSpareChoices(plan, kind)
			}
			continue
		}
		plan = withoutChoices(plan, kind)
		if !x.isHurried(plan) && !x.stillFails(plan, rate) {
			return plan, found, x.err == nil && x.natural.Failures == 0
		}
	}
	return x.withCasesTaken(plan), found, false
}

// withCasesTaken names the case that each select really takes, since the one that a
// choice prefers need not be ready.
func (x *experiment) withCasesTaken(plan trial.Plan) trial.Plan {
	if _, isChosen := choiceIn(plan, inject.Select); !isChosen {
		return plan
	}
	exact := plan.With(func(p *trial.Plan) {
		for _, e := range x.try(plan.Traced()).Trace.Events {
			source := inject.Source{Kind: inject.Select, Point: e.Point}
			if i := slices.IndexFunc(p.Choices, func(c inject.Choice) bool { return c.Source == source }); i >= 0 && e.Kind == inject.ReadyCases {
				p.Choices[i].Value = e.Case
			}
		}
	})
	if exact.Key() == plan.Key() || !x.stillFails(exact, reliable) {
		return plan
	}
	return exact
}

func (x *experiment) withoutSpareChoices(plan trial.Plan, kind inject.Chance) trial.Plan {
	others := withoutChoices(plan, kind)
	with := func(choices []inject.Choice) trial.Plan {
		return others.With(func(p *trial.Plan) { p.Choices = append(p.Choices, choices...) })
	}
	ofKind := slices.DeleteFunc(slices.Clone(plan.Choices), func(c inject.Choice) bool { return c.Kind != kind })
	return with(withoutSpares(ofKind, func(fewer []inject.Choice) bool {
		return !x.isHurried(plan) && likelier(0.6, 0.99, x.fails(with(fewer)))
	}))
}

// narrowChoice finds the sources at which the contrary alone ends the failure, and leaves
// the others to chance if it can.
func (x *experiment) narrowChoice(plan trial.Plan, everywhere inject.Choice, contrary int, rate float64) trial.Plan {
	const mostSources, mostDecisive = 24, 2
	others := withoutChoices(plan, everywhere.Kind)
	with := func(choices ...inject.Choice) trial.Plan {
		return others.With(func(p *trial.Plan) { p.Choices = append(p.Choices, choices...) })
	}
	var decisive []inject.Choice
	sources := slices.DeleteFunc(x.sourcesIn(plan), func(s inject.Source) bool { return s.Kind != everywhere.Kind })
	for _, source := range sources[:min(len(sources), mostSources)] {
		here, turned := everywhere, everywhere
		here.Source, turned.Source, turned.Value = source, source, contrary
		// The first choice that applies is made.
		endsFailure := func() bool { return !likelier(rate/9, rate, x.fails(with(turned, everywhere))) }
		if x.isHurried(plan) || len(decisive) == mostDecisive || !endsFailure() {
			continue
		}
		// Among many sources, an innocent one can look decisive once by luck.
		if !endsFailure() {
			continue
		}
		decisive = append(decisive, here)
		if likelier(rate*0.6, min(rate*1.09, 0.98), x.fails(with(decisive...))) {
			return with(decisive...)
		}
	}
	return with(append(decisive, everywhere)...)
}

// The most outcomes of chance that a failure may need in a row. Beyond the first
// number it is remote, and beyond the second it is one that only we can bring about.
const likelyOutcomes, possibleOutcomes = 4, 16

// outcomesNeeded returns how many selects or loops must go one way. It is zero if the
// failure also comes when they are left to chance.
func (x *experiment) outcomesNeeded(plan trial.Plan) (trial.Plan, int) {
	unchosen := withoutChoices(withoutChoices(plan, inject.Select), inject.Map)
	if unchosen.Key() == plan.Key() || x.natural.Failures > 0 || x.seenUnheld {
		return plan, 0
	}
	if count, _ := x.sample(unchosen, x.affordable(unchosen, time.Second, 10, 200), hasFailed); count.Failures > 0 {
		return plan, 0
	}
	for i, choice := range plan.Choices {
		if choice.Kind == inject.Rand || x.try(plan).Decided <= likelyOutcomes {
			continue
		}
		failsWithHits := func(first, last int) bool {
			fewer := plan.With(func(p *trial.Plan) { p.Choices[i].First, p.Choices[i].Last = first, last })
			return !x.isHurried(plan) && x.stillFails(fewer, reliable)
		}
		last := least(1, choice.Last, func(last int) bool { return failsWithHits(1, last) })
		length := least(1, last, func(length int) bool { return failsWithHits(last-length+1, last) })
		plan = plan.With(func(p *trial.Plan) { p.Choices[i].First, p.Choices[i].Last = last-length+1, last })
	}
	return plan, x.try(withoutChoices(plan, inject.Rand)).Decided
}
