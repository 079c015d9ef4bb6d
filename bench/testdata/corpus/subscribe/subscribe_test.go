// A test sleeps to let a subscriber start.
//
// want: timing rare
package subscribe

import (
	"sync"
	"testing"
	"time"
)

type bus struct {
	mu          sync.Mutex
	subscribers []chan string
}

func (b *bus) subscribe(inbox chan string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.subscribers = append(b.subscribers, inbox)
}

func (b *bus) publish(message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, inbox := range b.subscribers {
		inbox <- message
	}
}

func TestSubject(t *testing.T) {
	var b bus
	inbox := make(chan string, 1)
	go b.subscribe(inbox)
	time.Sleep(20 * time.Millisecond)
	b.publish("hello")
	if len(inbox) != 1 {
		t.Error("nothing was delivered")
	}
}
