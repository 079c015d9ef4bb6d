package hunt

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flakelab/flakelab/internal/inject"
)

// builder makes the further flavours of a test binary while the search goes on.
type builder struct {
	start   func(flavour)
	stop    func()
	pending map[flavour]chan built
	ended   map[flavour]error
}

type built struct {
	program *inject.Program
	err     error
}

func newBuilder(ctx context.Context, s *subject) *builder {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	b := &builder{pending: map[flavour]chan built{}, ended: map[flavour]error{}}
	b.start = func(f flavour) {
		if _, ended := b.ended[f]; ended || b.pending[f] != nil {
			return
		}
		done := make(chan built, 1)
		b.pending[f] = done
		running.Go(func() {
			program, err := s.program(ctx, f)
			if errors.Is(err, context.Canceled) {
				s.forget(f)
			}
			done <- built{program, err}
		})
	}
	b.stop = func() {
		cancel()
		running.Wait()
	}
	return b
}

// ready reports whether a flavour has been built.
func (h *hunter) ready(f flavour) bool {
	select {
	case b := <-h.builder.pending[f]:
		delete(h.builder.pending, f)
		h.builder.ended[f] = b.err
		h.welcome(f, b)
	default:
	}
	err, ended := h.builder.ended[f]
	return ended && err == nil
}

func (h *hunter) building(f flavour) bool { return !h.ready(f) && h.builder.pending[f] != nil }
func (h *hunter) failed(f flavour) bool   { return !h.ready(f) && h.builder.ended[f] != nil }

func (h *hunter) welcome(f flavour, b built) {
	switch {
	case b.err != nil:
		lines := strings.Split(b.err.Error(), "\n")
		what := map[bool]string{true: "The race detector is unavailable", false: "No delay could be injected"}[f.race]
		h.note("%s: %s", what, lines[len(lines)-1])
	case f.withPoints:
		h.points = b.program
		for _, skipped := range b.program.Skipped {
			h.note("No delay points in %s.", skipped)
		}
	}
}

// considerRaceBuild waits until delays have had their chance, because the first
// build with -race on a machine compiles the standard library.
func (h *hunter) considerRaceBuild() {
	const patience = 3 * time.Second
	if h.Brief || h.tool.Flags.On("race") { // then every run has it already
		return
	}
	if time.Since(h.began) > min(patience, h.Budget/4) || !slices.ContainsFunc(h.open(), func(name string) bool { return !h.swept(h.suspects[name]) }) {
		h.builder.start(flavour{race: true})
	}
}
