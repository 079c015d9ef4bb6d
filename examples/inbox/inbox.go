// Package inbox is a small program with a rare flake, to try flakelab hunt on.
package inbox

import "sync"

// Inbox collects messages in the background.
type Inbox struct {
	mu       sync.Mutex
	messages []string
}

// Deliver stores a message, and closes the channel it returns when that is done.
func (in *Inbox) Deliver(message string) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		close(done)
		in.mu.Lock()
		defer in.mu.Unlock()
		in.messages = append(in.messages, message)
	}()
	return done
}

// Len returns the number of messages.
func (in *Inbox) Len() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.messages)
}
