package cli

import (
	"context"
	"io"
	"testing"

	"github.com/flakelab/flakelab/internal/testkit"
)

func TestAHuntThatIsInterruptedAtOnceWritesItsPage(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	testkit.Equal(t, Main(ctx, []string{"hunt", "--html", "hunt.html"}, io.Discard, io.Discard), exitInterrupted)
	testkit.Contains(t, testkit.Read(t, "hunt.html"), "interrupted before any test had run")
}
