package delve

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// FreeAddress reads "PORT" or "HOST:PORT", and checks that Delve could listen there.
// For port 0 it chooses one. The host must be loopback, because whoever connects to
// Delve can run anything.
func FreeAddress(text string) (string, error) {
	address, err := parseAddress(text)
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return "", fmt.Errorf("%w; choose another port, or 0 for any", err)
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}

func parseAddress(text string) (netip.AddrPort, error) {
	full := text
	if !strings.Contains(full, ":") {
		full = ":" + full
	}
	host, digits, notSplit := net.SplitHostPort(full)
	port, notPort := strconv.ParseUint(digits, 10, 16)
	if notSplit != nil || notPort != nil {
		return netip.AddrPort{}, fmt.Errorf("%q is neither a port nor an address such as 127.0.0.1:2345", text)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(host)
	if err != nil || !ip.IsLoopback() {
		return netip.AddrPort{}, fmt.Errorf("%q is not a loopback address, and whoever reaches Delve can run anything; use 127.0.0.1", host)
	}
	return netip.AddrPortFrom(ip, uint16(port)), nil
}
