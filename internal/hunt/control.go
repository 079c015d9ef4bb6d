package hunt

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
)

// control runs the selected tests undisturbed, which also shows how long they
// take. After a crash it goes on with those that had not run.
func (h *hunter) control(ctx context.Context) error {
	control := &arm{name: "undisturbed control", share: 1, next: func(int) (condition, bool) { return condition{}, false }}
	h.arms = append(h.arms, control)
	for rest := h.selected; len(rest) > 0; {
		o, err := h.run(ctx, condition{tests: rest}, h.firstLimit)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if len(o.run.Attempts) == 0 && !o.exit.OK() {
			return fmt.Errorf("%s fails before any test starts (%s):\n%s", h.pkg.ImportPath, o.exit.Status, h.brief(o.failures[0]))
		}
		control.runs++
		h.timeFromSuite(o)
		rest = o.notStarted()
		o.failures = slices.DeleteFunc(o.failures, func(f failure) bool {
			t := h.suspects[f.test]
			if t != nil && f.kind == hang && !h.stuck(f) {
				t.settled, h.hopeless[f.test] = true, true
				h.note("%s was still at work after %v, so nothing is known of it. Give it a larger --budget.", f.test, h.firstLimit)
			}
			return t != nil && t.settled
		})
		if l := h.observe(finished{job: job{condition: o.condition, arm: control}, outcome: o}); l != nil {
			h.leads = append(h.leads, l)
		}
		ran := map[string]bool{}
		for _, a := range o.run.Attempts {
			ran[a.Test] = a.Result != gotest.Skip
		}
		for _, name := range o.tests {
			if known, started := ran[name]; !known && (started || o.exit.OK()) {
				h.suspects[name].settled = true
				h.note("%s is skipped, so nothing is known of it.", name)
			}
		}
	}
	return nil
}

// timeFromSuite shares a run's time among its tests, for those not timed alone.
func (h *hunter) timeFromSuite(o outcome) {
	var inTests time.Duration
	elapsed := map[string]time.Duration{}
	for _, a := range o.run.Attempts {
		elapsed[a.Root.Test] = max(elapsed[a.Root.Test], time.Duration(a.Elapsed*float64(time.Second)))
	}
	for _, d := range elapsed {
		inTests += d
	}
	unexplained := max(o.exit.Wall-inTests-startUp, 0) / time.Duration(len(o.tests))
	if o.timedOut() {
		unexplained = 0
	}
	for _, name := range o.tests {
		if t := h.suspects[name]; !t.timed {
			t.usual = elapsed[name] + unexplained
			t.cpu = time.Duration(float64(t.usual) * min(1, o.exit.CPU.Seconds()/o.exit.Wall.Seconds()))
		}
	}
	h.suiteTimed = h.suiteTimed || len(elapsed) >= len(h.suspects)-len(h.hopeless)
}
