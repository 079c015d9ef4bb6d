// Right answer: order, after TestLength. That it also
// fails when repeated is true, but a CI job that shuffles never meets that.
package drained

import (
	"io"
	"strings"
	"testing"
)

var sample = strings.NewReader("hello")

func TestGreeting(t *testing.T) {
	if text, _ := io.ReadAll(sample); string(text) != "hello" {
		t.Fatalf("read %q", text)
	}
}

func TestLength(t *testing.T) {
	if n, _ := io.Copy(io.Discard, sample); n > 5 {
		t.Fatalf("%d bytes", n)
	}
}
