// Right answer: nothing is found, and verify says "proven". The test is slow, not hung.
package slowwait

import (
	"testing"
	"time"
)

func TestWait(t *testing.T) { <-time.After(3 * time.Second) }
