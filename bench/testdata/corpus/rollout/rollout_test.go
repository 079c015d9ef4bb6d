// Package rollout is slow, since each server takes time to start. A server says that
// it is ready, and only then joins the balancer.
//
// want: interleaving rare
package rollout

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type balancer struct {
	mu      sync.RWMutex
	servers []*server
	next    atomic.Int64
}

func (b *balancer) join(s *server) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.servers = append(b.servers, s)
}

func (b *balancer) leave(s *server) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.servers = slices.DeleteFunc(b.servers, func(other *server) bool { return other == s })
}

func (b *balancer) send(request string) (string, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if len(b.servers) == 0 {
		return "", fmt.Errorf("no server for %q", request)
	}
	s := b.servers[b.next.Add(1)%int64(len(b.servers))]
	reply := make(chan string)
	s.calls <- call{request, reply}
	return <-reply, nil
}

type call struct {
	request string
	reply   chan<- string
}

type server struct {
	version        int
	calls          chan call
	ready, stopped chan struct{}
}

func launch(b *balancer, version int) *server {
	s := &server{version, make(chan call), make(chan struct{}), make(chan struct{})}
	go func() {
		defer close(s.stopped)
		time.Sleep(200 * time.Millisecond) // stands for loading its data
		close(s.ready)
		b.join(s)
		for c := range s.calls {
			c.reply <- fmt.Sprintf("%s from v%d", c.request, s.version)
		}
	}()
	return s
}

func (s *server) drain(b *balancer) {
	b.leave(s)
	close(s.calls)
	<-s.stopped
}

func TestSubject(t *testing.T) {
	b := new(balancer)
	var old *server
	for version := 1; version <= 5; version++ {
		current := launch(b, version)
		<-current.ready
		if old != nil {
			old.drain(b)
		}
		for range 10 {
			if _, err := b.send("ping"); err != nil {
				t.Fatal(err)
			}
		}
		old = current
	}
	old.drain(b)
}
