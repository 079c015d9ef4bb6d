package pool

import (
	"context"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Exclusively calls section while no other run is under way. The runner that it
// gets carries out each plan just as it is given.
func (p *Pool) Exclusively(ctx context.Context, section func(trial.Runner)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.exclusives++
	defer func() {
		p.exclusives--
		p.announce()
	}()
	if err := p.waitUntil(ctx, func() bool { return !p.inExclusive }); err != nil {
		return err
	}
	p.inExclusive = true
	defer func() { p.inExclusive = false }()
	if err := p.drain(ctx); err != nil {
		return err
	}
	p.mu.Unlock()
	defer p.mu.Lock()
	section(exclusiveRunner{p})
	return ctx.Err()
}

// drain lets quick runs finish, and interrupts the others.
func (p *Pool) drain(ctx context.Context) error {
	isEmpty := func() bool { return len(p.slots) == 0 }
	grace, cancel := context.WithTimeout(ctx, graceForOthers)
	defer cancel()
	_ = p.waitUntil(grace, isEmpty)
	for slot := range p.slots {
		select {
		case slot.interrupt <- struct{}{}:
		default: // it has been told already
		}
	}
	return p.waitUntil(ctx, isEmpty)
}

type exclusiveRunner struct{ pool *Pool }

func (r exclusiveRunner) Run(ctx context.Context, plan trial.Plan) (trial.Outcome, error) {
	slot, err := r.pool.await(ctx, plan, exclusive)
	if err != nil {
		return trial.Outcome{}, err
	}
	return slot.Run(ctx)
}
