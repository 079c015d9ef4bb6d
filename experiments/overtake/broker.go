package overtake

import (
	"bufio"
	"net"
	"sync"

	"github.com/flakelab/flakelab/experiments/spec"
)

const messages = 10

// A broker has one cursor. An acknowledgement moves it past the last message.
type broker struct {
	t      *spec.T
	acked  chan struct{}
	mu     sync.Mutex
	cursor int
}

// startBroker returns once the broker's goroutine is running, as a server's would be.
func startBroker(t *spec.T, conn net.Conn) *broker {
	b := &broker{t: t, acked: make(chan struct{})}
	started := make(chan struct{})
	go func() {
		close(started)
		b.serve(conn)
	}()
	<-started
	return b
}

func (b *broker) serve(conn net.Conn) {
	defer close(b.acked)
	if _, err := bufio.NewReader(conn).ReadString('\n'); b.t.Broken(err) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cursor = messages
	b.t.Logf("acknowledgement applied")
}

func (b *broker) rewind() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cursor > 0 {
		b.t.Logf("cursor moved back from %d to 0", b.cursor)
	}
	b.cursor = 0
}
