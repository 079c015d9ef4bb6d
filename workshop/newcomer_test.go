package workshop

import (
	"maps"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

// In the cases below, english and french stand for the assertions.
const greetingPreamble = `package greeting

import ("os"; "testing")

const key = "APP_LANGUAGE"

var _ = os.Setenv

func english(t *testing.T) { if got := Greet("a"); got != "Hello, a" { t.Error(got) } }
func french(t *testing.T)  { if got := Greet("a"); got != "Bonjour, a" { t.Error(got) } }
`

func TestOnlyAPolluterThatCleansUpIsAccepted(t *testing.T) {
	t.Parallel()
	e, err := Find("greeting")
	testkit.Must(t, err)
	for _, c := range []struct{ name, blamed, tests string }{
		{"the innocent test comes last and cleans up", "TestFrench", `
			func TestFrench(t *testing.T) { os.Setenv(key, "fr"); french(t) }
			func reset() { os.Unsetenv(key) }
			func TestEnglish(t *testing.T) { reset(); english(t) }`},
		{"TestMain resets it", "TestFrench", `
			func TestMain(m *testing.M) { os.Unsetenv(key); m.Run(); os.Unsetenv(key) }
			func TestFrench(t *testing.T) { os.Setenv(key, "fr"); french(t) }`},
		{"the polluter is parallel", "TestFrench", `
			func TestFrench(t *testing.T) { t.Parallel(); os.Setenv(key, "fr"); french(t) }`},
		{"an innocent subtest resets it", "TestGreet/in_French", `
			func TestGreet(t *testing.T) {
				t.Run("in French", func(t *testing.T) { os.Setenv(key, "fr"); french(t) })
				t.Run("in English", func(t *testing.T) { os.Unsetenv(key); english(t) })
			}`},
		{"each way of cleaning up", "", `
			func TestDeferred(t *testing.T) { os.Setenv(key, "fr"); defer os.Unsetenv(key); french(t) }
			func TestRestored(t *testing.T) {
				old := os.Getenv(key)
				t.Cleanup(func() { os.Setenv(key, old) })
				t.Run("by the parent", func(t *testing.T) { os.Setenv(key, "fr"); french(t) })
			}
			func TestDefendsItselfToo(t *testing.T) { t.Setenv(key, ""); english(t) }`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			work := maps.Clone(e.handedOut)
			work["greeting_test.go"] = greetingPreamble + c.tests
			j, err := trial{e, t.Context(), t.TempDir()}.leavesNothingBehind(work)
			testkit.Must(t, err)
			if c.blamed == "" {
				testkit.Equal(t, j, Judgement{})
			} else if !strings.Contains(j.Reason, c.blamed+" still leaves") || !strings.Contains(j.Output, "Bonjour") {
				t.Errorf("%s is not blamed: %+v", c.blamed, j)
			}
		})
	}
}
