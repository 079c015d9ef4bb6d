package verify

import (
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
)

// pointFor gives a statement that is gone at most one stand-in: the one that has
// taken its place. A bound must be for one condition.
func (s *stage) pointFor(place *inject.Place) int {
	if place == nil {
		return inject.NoPoint
	}
	point, found := s.Points().Find(*place)
	if !found {
		point, _ = s.Points().FindSuccessor(*place)
	}
	return point
}

func (s *stage) placeHolds() {
	points := s.Points()
	for _, stall := range s.recipe.Stalls {
		point := s.pointFor(&stall.Place)
		if point == inject.NoPoint {
			s.lacksHold = true
			continue
		}
		// A fix may have made the point's later hits unnecessary.
		shift := 0
		if s.traced.OK() && s.plan.Repeats < 2 && stall.Test == "" {
			shift = max(0, stall.FirstHit-max(1, s.traced.Hits[point]))
		}
		hold := inject.Stall(point, stall.FirstHit-shift, stall.LastHit-shift, time.Duration(stall.For))
		hold.Test, hold.SiblingsWait = stall.Test, stall.SiblingsWait
		if stall.Until != nil {
			hold.Until, _ = points.Find(*stall.Until)
		}
		s.plan.Holds = append(s.plan.Holds, hold)
	}
}

// placeChoices makes a choice everywhere if its statement is gone, or no longer meets
// chance. A fix may only have moved that.
func (s *stage) placeChoices() {
	for _, stored := range s.recipe.Choices {
		choice := inject.Choice{Source: inject.Source{Kind: stored.Kind, Point: inject.NoPoint}, First: stored.FirstHit, Last: stored.LastHit, Value: stored.Value}
		if stored.At != nil {
			choice.Point, _ = s.Points().Find(*stored.At)
		}
		if choice.Kind != inject.Select && s.traced.Trace.Sources[choice.Source] == 0 && s.plan.Holds == nil {
			choice.Point = inject.NoPoint
		}
		if choice.Point != inject.NoPoint {
			if number := slices.Index(s.Points().At(choice.Point).Cases, stored.Case); number >= 0 {
				choice.Value = number
			}
		}
		s.plan.Choices = append(s.plan.Choices, choice)
	}
}

func (s *stage) placeClock() {
	stored := s.recipe.Clock
	if stored == nil {
		return
	}
	clock := inject.Clock{Time: stored.Time, Point: s.pointFor(stored.At), Lead: time.Duration(stored.Lead)}
	if clock.Point != inject.NoPoint {
		clock.Hit = min(stored.Hit, max(1, s.traced.Hits[clock.Point]))
	}
	s.lacksHold = s.lacksHold || stored.At != nil && clock.Point == inject.NoPoint
	s.plan.Clock = clock
}

// leaveSeedsToChance is for the runs that are counted, once the recipe's seed has passed.
// One seed run many times would bound nothing.
func (s *stage) leaveSeedsToChance() {
	isSeed := func(c inject.Choice) bool { return c.Kind == inject.Rand }
	if slices.ContainsFunc(s.plan.Choices, isSeed) {
		s.plan.Choices = slices.DeleteFunc(slices.Clone(s.plan.Choices), isSeed)
		s.describe()
		s.condition += ", with new random numbers in each run"
	}
}
