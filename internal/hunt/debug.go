package hunt

import (
	"context"

	"github.com/flakelab/flakelab/internal/hunt/delve"
	"github.com/flakelab/flakelab/internal/hunt/recipe"
	"github.com/flakelab/flakelab/internal/hunt/runner"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/hunt/verify"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/loadgen"
)

// checkRuns is how often the debug build is tried before the debugger starts.
const checkRuns = 3

// DebugOptions says how Delve is started.
type DebugOptions struct {
	Options
	// Listen is the loopback address of a headless Delve. Without it, Delve gets the streams.
	Listen  string
	Streams delve.Streams
	// Starting is called just before Delve starts.
	Starting func(Debugging)
}

// Debugging describes a session that is about to start.
type Debugging struct {
	*delve.Session
	// Checked is what the debug build did without the debugger.
	Checked *verify.Replayed
	// Held and Assertions are the lines that are worth a breakpoint.
	Held, Assertions []trial.Line
	// Notes say where the session differs from a replay.
	Notes []string
}

// Debug starts Delve on a recipe's condition, and returns when Delve has ended.
func Debug(ctx context.Context, r recipe.Recipe, o DebugOptions) error {
	dlv, err := delve.Find()
	if err != nil {
		return err
	}
	o.Tests.ForDebugger = true
	w, err := runner.Open(ctx, testsOf(r, o.Tests))
	if err != nil {
		return err
	}
	defer w.Close()
	o.warnOfFlags(w, &r)
	o.warn("Building without optimisation. The first time, that includes the standard library.")

	p := poolsOf(w)[0]
	staged, err := verify.Stage(ctx, p, r)
	if err != nil {
		return err
	}
	var d Debugging
	if d.Checked, err = staged.Replay(ctx, checkRuns, func(int, int) {}); err != nil {
		return err
	}
	plan := staged.Plan()
	d.Notes = debugNotes(plan)
	for _, hold := range plan.Holds {
		d.Held = append(d.Held, lineOf(*p.Points().At(hold.Point)))
	}
	for _, point := range staged.Assertions() {
		d.Assertions = append(d.Assertions, lineOf(point))
	}
	return w.Debug(ctx, staged.Ready(plan), func(debuggee runner.Debuggee) (err error) {
		if d.Session, err = delve.NewSession(dlv, debuggee, o.Listen, o.Streams); err != nil {
			return err
		}
		o.Starting(d)
		return d.Run(ctx)
	})
}

func lineOf(point inject.Point) trial.Line { return trial.Line{Path: point.Path, Number: point.Line} }

func debugNotes(plan trial.Plan) (notes []string) {
	if len(plan.Holds) > 0 {
		notes = append(notes, "A hold or a stall outlasts your stops, but the test's own timers run on during them.")
	}
	if plan.Instrumented {
		notes = append(notes, "Each statement starts with a delay point, which step enters. Leave it with stepout, or use next.")
	}
	if plan.Load.Kind == loadgen.Pauses {
		notes = append(notes, "The load "+plan.Load.String()+" is left out, since only the debugger may stop the test.")
	}
	if plan.BeforeSecond > 0 {
		notes = append(notes, "The start before a whole second is left out, since the test starts when you continue.")
	}
	return notes
}
