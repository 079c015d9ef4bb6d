package diagnose

import (
	"fmt"

	"github.com/flakelab/flakelab/internal/hunt/calendar"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/inject"
)

// Need is something without which the failure goes away.
type Need struct {
	Kind  string `json:"kind"`
	Where string `json:"where,omitempty"`
	What  string `json:"what"` // in words
}

// neededHolds leaves out any that only makes the recipe steadier.
func (e Evidence) neededHolds() []inject.Hold {
	return e.Plan.Holds[:min(e.HoldsNeeded, len(e.Plan.Holds))]
}

func (e Evidence) where(point int) string {
	if point == inject.NoPoint {
		return ""
	}
	return e.Points.At(point).Where()
}

var choiceWords = map[inject.Chance]string{
	inject.Select: "one of several ready cases", inject.Map: "some orders of a map", inject.Rand: "some random numbers",
}

func (e Evidence) needs(p plot, declared map[string]trial.Line) (needs []Need) {
	plan := e.Plan
	for _, hold := range e.neededHolds() {
		needs = append(needs, Need{"hold", e.where(hold.Point), "a goroutine that is late"})
	}
	for i, choice := range plan.Choices {
		if choice.Point == inject.NoPoint && i > 0 && plan.Choices[i-1].Kind == choice.Kind {
			continue // it only makes those before it steadier
		}
		need := Need{string(choice.Kind), e.where(choice.Point), choiceWords[choice.Kind]}
		if choice.Kind == inject.Select && choice.Point != inject.NoPoint {
			need.What = "of several ready cases, " + caseOf(e.Points.At(choice.Point), choice.Value)
		}
		needs = append(needs, need)
	}
	if clock := plan.Clock; clock.IsSet() && clock.Point != inject.NoPoint {
		needs = append(needs, Need{"clock", e.where(clock.Point), calendar.Edge(clock.Time) + " between two readings"})
	} else if clock.IsSet() {
		needs = append(needs, Need{"clock", e.whereIs(p.clock), calendar.Describe(clock.Time)})
	}
	for _, test := range plan.Others(e.Failure.Test) {
		needs = append(needs, Need{"test", declared[test].String(), test})
	}
	if plan.Repeats > 1 {
		needs = append(needs, Need{"repeat", declared[e.Failure.Test].String(), fmt.Sprintf("%d runs in one process", plan.Repeats)})
	}
	for _, s := range []struct {
		kind    string
		setting trial.Setting
	}{
		{"zone", trial.Setting{Zone: plan.Zone}}, {"gomaxprocs", trial.Setting{GOMAXPROCS: plan.GOMAXPROCS}},
		{"gc", trial.Setting{GCPercent: plan.GCPercent}}, {"load", trial.Setting{Load: plan.Load}}, {"race", trial.Setting{Race: plan.Race}},
	} {
		for _, words := range s.setting.Words() {
			needs = append(needs, Need{Kind: s.kind, What: words})
		}
	}
	return needs
}

// whereIs returns the line of an event, or nothing if there is no such event.
func (e Evidence) whereIs(event inject.Event) string {
	if event.Kind == 0 {
		return ""
	}
	return e.where(event.Point)
}
