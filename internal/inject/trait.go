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
	UsesTime                      // a clock, a sleep or a time-out
	Fails                         // fails the test whenever it is reached, as t.Error does
	Checks                        // fails the test or not, as assert.Equal does

	scheduling = Concurrency | UsesTime
)

// IsScheduling reports whether a statement seems to involve goroutines or time.
func (t Trait) IsScheduling() bool { return t&scheduling != 0 }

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
	timerCalls  = strings.Fields("time.Now time.Since time.Until time.Sleep time.After time.AfterFunc time.NewTimer time.NewTicker time.Tick context.WithTimeout context.WithDeadline")
	timerPrefix = strings.Fields("Eventually Never SetDeadline SetReadDeadline SetWriteDeadline")
)

// traitsOf looks at a statement without the blocks and functions inside it,
// which have points of their own.
func traitsOf(stmt ast.Stmt) (traits Trait) {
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
		case *ast.Ident:
			if n.Name == "close" {
				traits |= Concurrency
			}
		case *ast.SelectorExpr:
			traits |= selectorTraits(n)
		}
		_, isBlock := n.(*ast.BlockStmt)
		return !isBlock
	})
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
	case slices.Contains(timerCalls, qualifier+"."+name) || slices.ContainsFunc(timerPrefix, func(p string) bool { return strings.HasPrefix(name, p) }):
		return UsesTime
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
