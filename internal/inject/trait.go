package inject

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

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
	Blocks // a receive or a select, which a timer's channel may end
	Fails  // fails the test whenever it is reached, as t.Error does
	Checks // fails the test or not, as assert.Equal does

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
			traits |= Concurrency | Blocks
			for _, clause := range n.Body.List {
				if comm := clause.(*ast.CommClause).Comm; comm != nil {
					traits |= traitsOf(comm)
				}
			}
		case *ast.GoStmt, *ast.SendStmt:
			traits |= Concurrency
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				traits |= Concurrency | Blocks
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

var (
	testVariables = strings.Fields("t tb tt b f T()")
	failMethods   = strings.Fields("Error Errorf Fatal Fatalf")
	failFunctions = strings.Fields("panic Fail Failf FailNow FailNowf")
	// checkNames are from the common assertion libraries.
	checkNames = strings.Fields("assert require Assert Require Check Expect Eventually Consistently So " +
		"Equal NotEqual NoError True False Nil NotNil Len Contains")
)

// assertionTraits says whether a statement of a test file looks like an assertion.
func assertionTraits(stmt ast.Stmt) Trait {
	expression, isExpression := stmt.(*ast.ExprStmt)
	if !isExpression {
		return 0
	}
	call, isCall := expression.X.(*ast.CallExpr)
	if !isCall {
		return 0
	}
	function := types.ExprString(call.Fun)
	if name := function[strings.LastIndexByte(function, '.')+1:]; slices.Contains(failFunctions, name) {
		return Fails
	}
	if len(call.Args) > 0 && isTestVariable(call.Args[0]) {
		return Checks
	}
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && isTestVariable(method.X) {
		if slices.Contains(failMethods, method.Sel.Name) {
			return Fails
		}
		return 0
	}
	isSeparator := func(r rune) bool { return r == '.' || r == '(' || r == ')' }
	for name := range strings.FieldsFuncSeq(function, isSeparator) {
		if slices.Contains(checkNames, name) && len(call.Args) > 0 {
			return Checks
		}
	}
	return 0
}

func isTestVariable(e ast.Expr) bool {
	text := types.ExprString(e)
	return slices.Contains(testVariables, text[strings.LastIndexByte(text, '.')+1:])
}
