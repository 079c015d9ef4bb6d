package hunt

import (
	"context"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/hunt/delve"
	"github.com/flakelab/flakelab/internal/hunt/pool"
	"github.com/flakelab/flakelab/internal/hunt/recipe"
	"github.com/flakelab/flakelab/internal/hunt/runner"
	"github.com/flakelab/flakelab/internal/hunt/trial"
	"github.com/flakelab/flakelab/internal/hunt/verify"
	"github.com/flakelab/flakelab/internal/inject"
	"github.com/flakelab/flakelab/loadgen"
)

const (
	// checkRuns is how often the debug build is tried before the debugger starts.
	checkRuns = 3
	// patientHold is the limit of a hold that has to outlast stops at breakpoints.
	patientHold = time.Hour
)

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
	if d.Checked.Failures > 0 {
		if plan, err = withPatientHolds(ctx, p, staged); err != nil {
			return err
		}
	}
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

func waitsForLine(hold inject.Hold) bool { return hold.Until != inject.NoPoint }

// withPatientHolds lifts the limit of each hold that waits for a line, since the clock
// goes on at a breakpoint. If the failure does not come that way, the limits stay.
func withPatientHolds(ctx context.Context, p *pool.Pool, staged verify.Staged) (trial.Plan, error) {
	plan := staged.Plan()
	// In a recipe for a hang, a hold that never ends could pass for the failure.
	if plan.Limit > 0 || !slices.ContainsFunc(plan.Holds, waitsForLine) {
		return plan, nil
	}
	patient := plan.With(func(patient *trial.Plan) {
		patient.Limit = 5*time.Second + 3*p.CostOf(plan).Wall
		for i, hold := range patient.Holds {
			if waitsForLine(hold) {
				patient.Holds[i].For = patientHold
			}
		}
	})
	for range checkRuns {
		o, err := p.Run(ctx, patient, pool.Search)
		if _, isOwn := staged.Own(o); err != nil || !isOwn || o.TimedOut {
			return plan, err
		}
	}
	return patient, nil
}

func debugNotes(plan trial.Plan) (notes []string) {
	isPatient := func(hold inject.Hold) bool { return hold.For == patientHold }
	endsByClock := func(hold inject.Hold) bool { return !isPatient(hold) }
	if slices.ContainsFunc(plan.Holds, isPatient) {
		notes = append(notes, "Here a hold waits for its line for up to an hour, so that it outlasts your stops.")
	}
	if slices.ContainsFunc(plan.Holds, endsByClock) {
		notes = append(notes, "A stall ends by the clock, which goes on while the test is stopped. A stop during it can make the test pass.")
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
