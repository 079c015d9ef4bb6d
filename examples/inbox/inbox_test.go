package inbox

import "testing"

func TestEmpty(t *testing.T) {
	var in Inbox
	if got := in.Len(); got != 0 {
		t.Errorf("got %d messages, want 0", got)
	}
}

func TestDeliver(t *testing.T) {
	var in Inbox
	<-in.Deliver("hello")
	if got := in.Len(); got != 1 {
		t.Errorf("got %d messages, want 1", got)
	}
}
