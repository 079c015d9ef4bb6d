package inject

import (
	"go/ast"
	"go/token"
	"path"
	"slices"
	"strings"
)

// Place names a statement in a way that survives edits elsewhere in its file.
type Place struct {
	File      string `json:"file"` // relative to the module
	Function  string `json:"function"`
	Statement string `json:"statement"`       // its first line
	After     string `json:"after,omitempty"` // the statement before it
	// Occurrence counts earlier statements that the fields above also describe.
	Occurrence int `json:"occurrence,omitempty"`
	Line       int `json:"line"` // for the reader; it is not used to find the place
}

// Point is a place where a goroutine can be stalled.
type Point struct {
	Place
	Path     string
	Traits   Trait
	Distance Distance
}

// Trait is something a statement does that bears on flakiness. Traits are read
// from the syntax alone, so they guide the search and prove nothing.
type Trait int

// The traits.
const (
	Concurrency Trait = 1 << iota // goroutines, channels, locks, atomics
	ReadsClock
	ShortTimer // a sleep or time-out that is not plainly a second or more
	LongTimer
	Chance // a random number, or the keys of a map
	Ranges // perhaps over a map

	scheduling = Concurrency | ReadsClock | ShortTimer | LongTimer
)

// Distance is how far a point is from anything that involves the scheduler.
type Distance int

// The distances.
const (
	Beside Distance = iota // at such a statement, or just after it
	Near                   // in the same function, or in a test
	Far
)

var (
	syncMethods = strings.Fields("Lock Unlock RLock RUnlock TryLock Wait Done Go Do Signal Broadcast Load Store LoadOrStore Swap CompareAndSwap Gosched Parallel Acquire Release")
	timerCalls  = strings.Fields("time.Sleep time.After time.AfterFunc time.NewTimer time.NewTicker time.Tick context.WithTimeout context.WithDeadline")
	timerPrefix = strings.Fields("Eventually Never SetDeadline SetReadDeadline SetWriteDeadline")
)

// traitsOf looks at a statement without the blocks and functions inside it,
// which have points of their own.
func traitsOf(stmt ast.Stmt) (traits Trait) {
	long := false
	ast.Inspect(stmt, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectStmt:
			traits |= Concurrency
			for _, clause := range n.Body.List {
				if comm := clause.(*ast.CommClause).Comm; comm != nil {
					traits |= traitsOf(comm)
				}
			}
		case *ast.GoStmt, *ast.SendStmt:
			traits |= Concurrency
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				traits |= Concurrency
			}
		case *ast.RangeStmt:
			traits |= Ranges
		case *ast.Ident:
			if n.Name == "close" {
				traits |= Concurrency
			}
		case *ast.SelectorExpr:
			traits |= selectorTraits(n)
			long = long || slices.Contains([]string{"Second", "Minute", "Hour"}, n.Sel.Name)
		}
		_, isBlock := n.(*ast.BlockStmt)
		return !isBlock
	})
	if long && traits&ShortTimer != 0 {
		traits = traits&^ShortTimer | LongTimer
	}
	return traits
}

func selectorTraits(s *ast.SelectorExpr) Trait {
	qualifier, name := "", s.Sel.Name
	if x, ok := s.X.(*ast.Ident); ok {
		qualifier = x.Name
	}
	switch {
	case qualifier == "atomic" || slices.Contains(syncMethods, name):
		return Concurrency
	case qualifier == "time" && (name == "Now" || name == "Since" || name == "Until"):
		return ReadsClock
	case slices.Contains(timerCalls, qualifier+"."+name) || slices.ContainsFunc(timerPrefix, func(p string) bool { return strings.HasPrefix(name, p) }):
		return ShortTimer
	case strings.HasSuffix(qualifier, "rand") || qualifier == "uuid" || name == "MapKeys" || name == "MapRange" ||
		qualifier == "maps" && (name == "Keys" || name == "Values" || name == "All"):
		return Chance
	}
	return 0
}

// PlaceOf returns the place of a point, ready to be stored.
func (p *Program) PlaceOf(point int) Place {
	place := p.Points[point].Place
	for _, other := range p.Points[:point] {
		if other.sameFunction(place) && other.Statement == place.Statement && other.After == place.After {
			place.Occurrence++
		}
	}
	return place
}

// sameFunction lets a function move to another file of its package.
func (p Point) sameFunction(place Place) bool {
	return p.Function == place.Function && path.Dir(p.File) == path.Dir(place.File)
}

// InFunctionOf returns the points of the function that a place was in.
func (p *Program) InFunctionOf(place Place) (points []int) {
	for i, point := range p.Points {
		if point.sameFunction(place) {
			points = append(points, i)
		}
	}
	return points
}

// Find returns the point at a stored place, if its statement is still there.
func (p *Program) Find(place Place) (point int, found bool) {
	same := slices.DeleteFunc(p.InFunctionOf(place), func(i int) bool { return p.Points[i].Statement != place.Statement })
	if exact := slices.DeleteFunc(slices.Clone(same), func(i int) bool { return p.Points[i].After != place.After }); place.Occurrence < len(exact) {
		return exact[place.Occurrence], true
	}
	if len(same) == 1 && place.Occurrence == 0 {
		return same[0], true
	}
	return 0, false
}
