// A name can be registered only once in a process.
//
// want: repeat
package register

import (
	"expvar"
	"testing"
)

func TestSubject(t *testing.T) {
	expvar.NewInt("requests").Add(1)
}
