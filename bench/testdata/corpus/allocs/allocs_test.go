// A count of allocations that holds only while a function is inlined.
//
// want: nothing
package allocs

import (
	"testing"
)

type point struct{ x, y int }

func origin() *point {
	p := &point{}
	p.x++
	p.y++
	return p
}

func TestSubject(t *testing.T) {
	sum := 0
	if n := testing.AllocsPerRun(100, func() { sum += origin().x }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
