// A correct test that cannot run beside a copy of itself.
//
// want: nothing
package port

import (
	"net"
	"testing"
	"time"
)

func TestSubject(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:28471")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	time.Sleep(2 * time.Millisecond)
}
