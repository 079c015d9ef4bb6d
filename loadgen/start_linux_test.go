package loadgen

import (
	"context"
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/flakelab/flakelab/internal/proc"
	"github.com/flakelab/flakelab/internal/testkit"
)

func TestLoadsWorkAndLeaveNothing(t *testing.T) {
	for load, processes := range map[Load]int{{Processes, 0}: 3, {Memory, 8}: 1, {Disk, 0}: 2} {
		tmp := t.TempDir()
		t.Setenv("TMPDIR", tmp)
		r, err := Start(t.Context(), load, Machine{UsableCPUs: 1, FreeMiB: 100})
		testkit.Must(t, err)
		testkit.Equal(t, len(r.pids), processes)
		meter := NewMeter(r)
		meter.processes = meter.processes[1:] // the load alone
		testkit.WaitFor(t, load.String()+" to use CPU", func() bool { return meter.Lap(0).Own > 0 })
		r.Stop()
		testkit.Must(t, r.Err())
		for _, pid := range r.pids {
			testkit.WaitGone(t, strconv.Itoa(pid))
		}
		left, _ := os.ReadDir(tmp)
		testkit.Equal(t, len(left), 0)
	}
}

func TestADeadSpinnerIsNoticed(t *testing.T) {
	r, err := Start(t.Context(), Load{Processes, 1}, Machine{})
	testkit.Must(t, err)
	defer r.Stop()
	testkit.Must(t, syscall.Kill(r.pids[0], syscall.SIGKILL))
	testkit.WaitFor(t, "the error", func() bool { return r.Err() != nil })
}

func TestPausesStopAndContinueTheSubject(t *testing.T) {
	r, err := Start(t.Context(), Load{Kind: Pauses}, Machine{})
	testkit.Must(t, err)
	defer r.Stop()
	ctx, cancel := context.WithCancel(t.Context())
	p, err := proc.Start(ctx, proc.Command{Args: []string{"sleep", "600"}})
	testkit.Must(t, err)
	defer p.Wait()
	defer cancel()
	defer r.throttle.attach(p)()
	for _, state := range []string{"T", "S", "T"} {
		testkit.WaitFor(t, "state "+state, func() bool { return testkit.ProcessState(strconv.Itoa(p.PID())) == state })
	}
}
