package overtake

import (
	"net"
	"time"

	"github.com/flakelab/flakelab/experiments/spec"
)

// wantRedelivery acknowledges over loopback, calls then, and checks the cursor.
func wantRedelivery(t *spec.T, then func(*broker)) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if t.Broken(err) {
		return
	}
	defer listener.Close()
	client, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	if t.Broken(err) {
		return
	}
	defer client.Close()
	_ = client.SetLinger(0) // or many trials would use up the ports
	conn, err := listener.Accept()
	if t.Broken(err) {
		return
	}
	defer conn.Close()

	b := startBroker(t, conn)
	if _, err := client.Write([]byte("ack\n")); t.Broken(err) {
		return
	}
	t.Work(150 * time.Microsecond) // the test checks the messages that it got
	then(b)
	<-b.acked
	if b.cursor != 0 {
		t.Errorf("no message was redelivered")
	}
}
