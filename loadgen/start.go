package loadgen

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flakelab/flakelab/internal/proc"
)

// Running is a load that has been started. A nil *Running is no load.
type Running struct {
	stop     context.CancelFunc
	stopped  sync.WaitGroup
	pids     []int
	failure  atomic.Pointer[error]
	cleanUp  func()
	throttle *throttle
}

// Start starts the part of a load that lives outside the subject, and returns
// once all of it is at work. The caller must call Stop.
func Start(ctx context.Context, load Load, m Machine) (*Running, error) {
	if err := load.Check(m); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	r := &Running{stop: stop, cleanUp: func() {}}
	level := load.LevelOn(m)
	var err error
	switch load.Kind {
	case Processes:
		err = r.startCopies(ctx, level, spinnerRole.Args())
	case Memory:
		err = r.startCopies(ctx, 1, memoryRole.Args(strconv.Itoa(level)))
	case Disk:
		var dir string
		var remove func()
		if dir, remove, err = proc.TempDir(); err == nil {
			r.cleanUp = remove
			err = r.startCopies(ctx, level, diskRole.Args(dir))
		}
	case Pauses:
		r.throttle = &throttle{subjects: map[*proc.Process]bool{}}
		r.stopped.Go(func() { r.throttle.run(ctx, time.Duration(level)*time.Millisecond) })
	case Idle, Goroutines:
	}
	if err != nil {
		r.Stop()
		return nil, fmt.Errorf("starting the load %s: %w", load, err)
	}
	return r, nil
}

// startCopies holds every copy back until all exist: busy ones would slow the
// start of the rest.
func (r *Running) startCopies(ctx context.Context, count int, args []string) error {
	var gates []io.Closer
	var outputs []*io.PipeReader
	release := sync.OnceFunc(func() {
		for _, gate := range gates {
			gate.Close()
		}
	})
	defer release()
	for range count {
		input, gate := io.Pipe()
		output, ready := io.Pipe()
		defer output.Close()
		gates, outputs = append(gates, gate), append(outputs, output)
		stderr := proc.NewExcerpt(1024)
		p, err := proc.Start(ctx, proc.Command{Args: args, Env: []string{"GOMAXPROCS=1"}, Stdin: input, Stdout: ready, Stderr: stderr})
		if err != nil {
			return err
		}
		r.pids = append(r.pids, p.PID())
		r.stopped.Go(func() {
			exit := p.Wait()
			err := ctx.Err()
			if err == nil {
				err = fmt.Errorf("a load process ended early (%s) %s", exit.Status, stderr)
				r.failure.Store(&err)
			}
			ready.CloseWithError(err)
		})
	}
	release()
	for _, output := range outputs {
		if _, err := output.Read(make([]byte, 1)); err != nil {
			return err
		}
	}
	return nil
}

// Run runs a subject under the load, as proc.Run does.
func (r *Running) Run(ctx context.Context, subject proc.Command) (proc.Exit, error) {
	p, err := proc.Start(ctx, subject)
	if err != nil {
		return proc.Exit{}, err
	}
	if r != nil && r.throttle != nil {
		defer r.throttle.attach(p)()
	}
	return p.Wait(), ctx.Err()
}

// Err reports whether part of the load has died, which makes trials run since
// then worthless as trials under that load.
func (r *Running) Err() error {
	if err := r.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Stop ends the load and removes its files.
func (r *Running) Stop() {
	r.stop()
	r.stopped.Wait()
	r.cleanUp()
}

// Spin starts busy goroutines that last as long as this process. It returns
// when all are runnable and they fill every processor but the caller's; waiting
// for more would cost a time slice for each.
func Spin(count int) {
	var spinning atomic.Int64
	for range count {
		go func() {
			spinning.Add(1)
			spin()
		}()
	}
	for spinning.Load() < int64(min(count, runtime.GOMAXPROCS(0)-1)) {
		continue
	}
}
