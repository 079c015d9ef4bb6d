package signature

import (
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

func TestNormalise(t *testing.T) {
	testkit.Equal(t,
		Normalise("  a.go:12: 2026/01/02 10:11:12 conn 0xc000123 to 127.0.0.1:4312 id=7 took 1m2.5s, \x1b[31m3 left\n"),
		"a.go:12: <time> conn <address> to <address> id=<id> took <duration>, 3 left")
}

func TestOf(t *testing.T) {
	for text, want := range map[string]string{
		"--- FAIL: TestA\n    a_test.go:3: starting\n    a_test.go:9: got 17\n":             "a_test.go:9: got N",
		"    a_test.go:9: \n        \tError Trace:\tx\n        \tError:      \tNot equal\n": "a_test.go:9: Not equal",
		"    a_test.go:3: starting\npanic: index [5] out of range\n":                        "panic: index [N] out of range",
		"\nAssertionError: expected 4\n\tat A.java:3\n":                                     "AssertionError: expected N",
		"--- FAIL: TestA\n": "",
	} {
		testkit.Equal(t, Of(text), want)
	}
}
