package proc

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/flakelab/flakelab/internal/testkit"
)

// tree starts a child in its group and one that leaves it, and prints their ids.
const tree = `sleep 600 & a=$!; setsid sleep 600 >/dev/null 2>&1 &
until grep -qs sleep /proc/$!/comm && grep -qs FLAKELAB /proc/$!/environ; do :; done
echo $$ $a $!; wait`

// The parent role stands for a flakelab that has a paused tree and a folder.
var parentRole = NewRole("parent", func([]string) error {
	dir, _, err := TempDir()
	if err != nil {
		return err
	}
	r, w := io.Pipe()
	p, err := Start(context.Background(), Command{Args: []string{"sh", "-c", tree}, Stdout: w})
	if err != nil {
		return err
	}
	pids, _ := bufio.NewReader(r).ReadString('\n')
	p.Pause()
	fmt.Print(dir, " ", pids)
	p.Wait()
	return nil
})

func TestMain(m *testing.M) {
	ServeRole()
	os.Exit(m.Run())
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	args := parentRole.Args()
	parent := exec.Command(args[0], args[1:]...)
	out, err := parent.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, parent.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	testkit.Must(t, err)
	testkit.Must(t, parent.Process.Kill())
	_ = parent.Wait()

	fields := strings.Fields(line)
	testkit.WaitGone(t, fields[1:]...)
	testkit.WaitFor(t, "the folder to go", func() bool {
		_, err := os.Stat(fields[0])
		return os.IsNotExist(err)
	})
}

func TestTimeoutEndsTheWholeTree(t *testing.T) {
	r, w := io.Pipe()
	p, err := Start(t.Context(), Command{Args: []string{"sh", "-c", tree}, Stdout: w, Timeout: time.Hour})
	testkit.Must(t, err)
	pids, err := bufio.NewReader(r).ReadString('\n')
	testkit.Must(t, err)
	p.timer.Reset(0)
	if exit := p.Wait(); !exit.TimedOut || exit.OK() {
		t.Errorf("exit = %+v, want a timeout", exit)
	}
	testkit.WaitGone(t, strings.Fields(pids)...)
}

func TestStragglerDoesNotHoldUpWait(t *testing.T) {
	out, err := Output(t.Context(), Command{Args: []string{"sh", "-c", "sleep 6000 & echo $!"}})
	testkit.Must(t, err)
	testkit.WaitGone(t, strings.TrimSpace(string(out)))
}

func TestOutputReportsStandardError(t *testing.T) {
	_, err := Output(t.Context(), Command{Args: []string{"sh", "-c", "echo $WHY >&2; exit 3"}, Env: []string{"WHY=broken"}})
	testkit.Contains(t, fmt.Sprint(err), "exit status 3", "broken")
}

func TestExcerptKeepsBothEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chunks := rapid.SliceOf(rapid.StringMatching(`[a-z]{0,40}`)).Draw(t, "chunks")
		e := NewExcerpt(20)
		for _, chunk := range chunks {
			_, _ = e.Write([]byte(chunk))
		}
		want := strings.Join(chunks, "")
		if n := len(want); n > 20 {
			want = fmt.Sprintf("%s\n[%d bytes left out]\n%s", want[:10], n-20, want[n-10:])
		}
		if got := e.String(); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
