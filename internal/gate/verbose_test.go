package gate

import (
	"slices"
	"strings"
	"testing"

	"github.com/flakelab/flakelab/internal/gotest"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestVerboseOutputComesPackageByPackage(t *testing.T) {
	const line = "a line of b"
	const manyLines = 3 * heldInMemory / len(line)
	events := slices.Concat(
		eventsOf("a", ">a1"), eventsOf("b", ">b1"), eventsOf("c", ">c1"), eventsOf("d", ">d1"),
		slices.Repeat(eventsOf("b", ">"+line), manyLines),
		eventsOf("c", ">c2, pass:"), eventsOf("a", ">a2, pass:"), eventsOf("d", ">d2"), eventsOf("b", ">b2"),
	)
	want := "a1\na2\nc1\nc2\nb1\n" + strings.Repeat(line+"\n", manyLines) + "b2\nd1\nd2\n"
	packages, verbose := []string{"a", "b", "c", "d"}, gotest.Flags{}.With("v", "true")

	_, shown, err := replay(t, verbose, packages, slices.Concat(events, eventsOf("d", "pass:"), eventsOf("b", "pass:")))
	testkit.Must(t, err)
	testkit.Equal(t, shown.printed.String(), want)
	testkit.Equal(t, len(shown.packages), len(packages))

	// What is held back is not lost if go test ends early.
	_, shown, err = replay(t, verbose, packages, events)
	testkit.Equal(t, err != nil, true)
	testkit.Equal(t, shown.printed.String(), want)
}

func TestOnePackageIsShownLiveAndAnotherIsNotHeldInMemory(t *testing.T) {
	shown := new(screen)
	v := newVerboseOutput(shown, t.TempDir())
	var live, held transcript
	v.write(&live, "first\n")
	for range 10 {
		v.write(&held, strings.Repeat("x\n", heldInMemory/4))
	}
	testkit.Must(t, v.err)
	testkit.Equal(t, shown.printed.String(), "first\n")
	testkit.Equal(t, len(held.recent) <= heldInMemory, true)
}
