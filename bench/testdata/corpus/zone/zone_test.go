// Noon in London is taken to be the same day everywhere.
//
// want: environment
package zone

import (
	"testing"
	"time"
)

func TestSubject(t *testing.T) {
	noon := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	if day := noon.Local().Day(); day != 1 {
		t.Errorf("the day is %d", day)
	}
}
