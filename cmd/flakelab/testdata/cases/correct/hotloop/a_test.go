package hotloop

import (
	"context"
	"testing"
	"time"
)

func sum(n int) (s uint64) {
	for i := 0; i < n; i++ {
		s += mix(uint64(i))
	}
	return s
}
func mix(x uint64) uint64 {
	x ^= x >> 7
	x *= 31
	return x
}
func TestHot(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c := make(chan uint64, 1)
	go func() { c <- sum(10_000_000) }()
	select {
	case <-c:
	case <-ctx.Done():
		t.Fatal("not done in a minute")
	}
}
