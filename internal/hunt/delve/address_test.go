package delve

import (
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

func TestOnlyLoopbackAddressesAreRead(t *testing.T) {
	for text, want := range map[string]string{
		"2345": "127.0.0.1:2345", ":2345": "127.0.0.1:2345", "localhost:0": "127.0.0.1:0", "[::1]:2345": "[::1]:2345",
		"0.0.0.0:2345": "", "[::]:2345": "", "name.invalid:2345": "", "70000": "", "": "",
	} {
		got := ""
		if address, err := parseAddress(text); err == nil {
			got = address.String()
		}
		testkit.Equal(t, got, want)
	}
}
