// Two tests each leak a connection, and it takes both to fill the pool.
//
// want: order
package together

import (
	"testing"
)

var inUse int

func TestSubject(t *testing.T) {
	if inUse >= 2 {
		t.Error("the pool is full")
	}
}

func TestRead(t *testing.T)      { inUse++ }
func TestBystander(t *testing.T) {}
func TestWrite(t *testing.T)     { inUse++ }
