// A balance is checked and reduced in two steps.
//
// want: interleaving rare
package overdraft

import (
	"sync"
	"sync/atomic"
	"testing"
)

type account struct {
	mu      sync.Mutex
	balance int
}

func (a *account) read() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.balance
}

func (a *account) withdraw(amount int) bool {
	if a.read() < amount {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.balance -= amount
	return true
}

func TestSubject(t *testing.T) {
	a := &account{balance: 100}
	var paid atomic.Int32
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			if a.withdraw(80) {
				paid.Add(1)
			}
		})
	}
	wg.Wait()
	if paid.Load() != 1 {
		t.Errorf("%d withdrawals were paid", paid.Load())
	}
}
