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
		"--- FAIL: TestA\n":                                                       "",
		"=== RUN   TestA\n--- FAIL: TestA (0.00s)\n":                              "",
		"PASS\nfound unexpected goroutines\n":                                     "found unexpected goroutines",
		"    testing.go:1617: race detected during execution of test\n":           "WARNING: DATA RACE",
		"# m/b [m/b.test]\nb/a.go:4:27: undefined: x\nb/a.go:5:1: undefined: y\n": "b/a.go:4:N: undefined: x",
		"# m/b\n# [m/b]\nb/a.go:4:2: unreachable code\n":                          "b/a.go:4:N: unreachable code",
		"--- FAIL: Example\ngot:\na\nb\nwant:\na\nc\n":                            `got "b", want "c"`,
		"got:\na\nwant:\na\nc\n":                                                  `got "", want "c"`,
		"got:\n\nwant:\na\n":                                                      `got "", want "a"`,
		"got:\nb\na\n\nwant (unordered):\nc\na\n\n":                               `got "b", want "c"`,
	} {
		testkit.Equal(t, Of(text), want)
	}
}
