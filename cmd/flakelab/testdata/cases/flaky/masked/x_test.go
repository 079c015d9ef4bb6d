// Right answer: the select in TestTicket that drains the inbox steals the ticket,
// and the test hangs, if the clerk is about 3 ms late back to its loop. The 280 ms
// limit on start-up is a second flake, with a margin far wider, and should
// not be the only one reported.
package masked

import (
	"testing"
	"time"
)

type office struct{ inbox chan chan int }

func open() (*office, chan struct{}) {
	o, ready := &office{make(chan chan int, 1)}, make(chan struct{})
	go func() {
		time.Sleep(80 * time.Millisecond) // stands for an election
		close(ready)
		for ticket := range o.inbox {
			ticket <- 1
			time.Sleep(time.Microsecond)
		}
	}()
	return o, ready
}

func TestTicket(t *testing.T) {
	o, ready := open()
	defer close(o.inbox)
	select {
	case <-ready:
	case <-time.After(280 * time.Millisecond):
		t.Fatal("the office did not open")
	}
	first, second := make(chan int, 1), make(chan int, 1)
	o.inbox <- first
	<-first
	time.Sleep(3 * time.Millisecond)
	o.inbox <- second
	select { // makes room, in case the clerk is not back yet
	case <-o.inbox:
	default:
	}
	<-second
}
