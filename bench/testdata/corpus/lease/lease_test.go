// Package lease is slow, since its leader must stay one for many terms. A lease is
// renewed with 40 ms to spare.
//
// want: timing rare
package lease

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"
)

const term, renewEvery = 100 * time.Millisecond, 60 * time.Millisecond

type table struct {
	mu      sync.Mutex
	holder  string
	expires time.Time
	history []string
}

func (t *table) acquire(name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.holder != name && now.Before(t.expires) {
		return false
	}
	if t.holder != name {
		t.history = append(t.history, name)
	}
	t.holder, t.expires = name, now.Add(term)
	return true
}

func (t *table) leaders() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append([]string(nil), t.history...)
}

type metrics struct {
	mu     sync.Mutex
	counts map[string]int
}

func (m *metrics) count(name, event string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts[name+" "+event]++
}

type node struct {
	name    string
	table   *table
	metrics *metrics
	elected chan struct{}
	once    sync.Once
}

func (n *node) campaign(ctx context.Context) {
	for {
		wait := 5 * time.Millisecond
		if n.table.acquire(n.name) {
			n.once.Do(func() { close(n.elected) })
			n.metrics.count(n.name, "renewed")
			wait = renewEvery
		} else {
			n.metrics.count(n.name, "refused")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func TestSubject(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	shared, counts := new(table), &metrics{counts: map[string]int{}}
	var running sync.WaitGroup
	for i := range 4 {
		n := &node{name: fmt.Sprint("node", i), table: shared, metrics: counts, elected: make(chan struct{})}
		running.Go(func() { n.campaign(ctx) })
		if i == 0 {
			<-n.elected
		}
	}
	time.Sleep(15 * term)
	stop()
	running.Wait()
	if leaders := shared.leaders(); len(leaders) != 1 {
		t.Fatalf("the leaders were %v", leaders)
	}
}
