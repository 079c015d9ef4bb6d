// Two transfers take the same locks in opposite order.
//
// want: interleaving rare
package lockorder

import (
	"sync"
	"testing"
)

type account struct {
	sync.Mutex
	balance int
}

func transfer(from, to *account) {
	from.Lock()
	to.Lock()
	from.balance--
	to.balance++
	to.Unlock()
	from.Unlock()
}

func TestSubject(t *testing.T) {
	var a, b account
	var wg sync.WaitGroup
	wg.Go(func() { transfer(&a, &b) })
	wg.Go(func() { transfer(&b, &a) })
	wg.Wait()
	if a.balance != 0 {
		t.Errorf("balance is %d", a.balance)
	}
}
