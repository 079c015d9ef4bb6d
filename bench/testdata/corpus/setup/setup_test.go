// A test reads what an earlier one created.
//
// want: order
package setup

import (
	"testing"
)

var users []string

func TestBystander(t *testing.T) {}
func TestCreate(t *testing.T)    { users = append(users, "a") }

func TestSubject(t *testing.T) {
	if len(users) == 0 {
		t.Error("there is no user")
	}
}
