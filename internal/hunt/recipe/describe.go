package recipe

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Describe says in words what the recipe does.
func (r Recipe) Describe() string {
	var words []string
	for _, stall := range r.Stalls {
		words = append(words, stall.describe())
	}
	for _, choice := range r.Choices {
		words = append(words, choice.describe())
	}
	if r.Clock != nil {
		words = append(words, r.Clock.describe())
	}
	words = append(words, r.Words()...)
	isSibling := len(r.Stalls) > 0 && r.Stalls[0].Test == r.Test
	if i := slices.Index(r.Order, r.Test); i >= 0 && i == len(r.Order)-1 && !isSibling {
		words = append(words, "after "+trial.Listed(r.Order[:i]))
	} else if i >= 0 {
		words = append(words, "together with "+trial.Listed(slices.Concat(r.Order[:i], r.Order[i+1:])))
	}
	if r.Repeats > 1 {
		words = append(words, fmt.Sprintf("%d repeats in one process", r.Repeats))
	}
	if words == nil {
		return "alone and undisturbed"
	}
	return strings.Join(words, ", ")
}

func (s Stall) describe() string {
	hits := fmt.Sprintf("hit %d", s.FirstHit)
	if s.LastHit > s.FirstHit {
		hits = fmt.Sprintf("hits %d to %d", s.FirstHit, s.LastHit)
	}
	if s.Test != "" {
		hits += " in " + s.Test
	}
	if s.Until == nil {
		return fmt.Sprintf("a stall of %v before %s (%s)", s.For, lineOf(s.Place), hits)
	}
	return fmt.Sprintf("a hold before %s (%s) until another goroutine has passed %s, for at most %v", lineOf(s.Place), hits, lineOf(*s.Until), s.For)
}

func (c Choice) describe() string {
	where := "everywhere"
	if c.At != nil {
		where = "at " + lineOf(*c.At)
	}
	switch {
	case c.Case != "":
		return fmt.Sprintf("the case %s %s", c.Case, where)
	case c.Kind == inject.Select:
		return fmt.Sprintf("select case %d %s", c.Value, where)
	case c.Kind == inject.Map:
		return fmt.Sprintf("map order %d %s", c.Value, where)
	default:
		return fmt.Sprintf("random seed %d %s", c.Value, where)
	}
}

func (c Clock) describe() string {
	text := "the clock at " + c.Time.Format("Mon 2006-01-02 15:04:05.999")
	if c.At != nil {
		text += fmt.Sprintf(" on reaching %s (hit %d)", lineOf(*c.At), c.Hit)
	}
	return text
}

func lineOf(place inject.Place) string {
	if place.Library {
		return fmt.Sprintf("%s:%d", place.File, place.Line)
	}
	return fmt.Sprintf("%s:%d", path.Base(place.File), place.Line)
}
