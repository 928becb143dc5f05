package planner

import (
	"context"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// problem is what the planning loop is given.
type problem struct {
	inputs  workspace.Inputs
	request Request
	start   *closure.Scope
	// isAside is set if the plan only serves the real one, and conditions if it is made only to check them.
	isAside    bool
	conditions []instances.Condition
}

// attempt is one run of the engine's plan.
type attempt struct {
	scope   *closure.Scope
	targets []target.Address  // the engine's -target options; nil plans the whole slice
	layout  *instances.Layout // nil if the slice has whole blocks

	engine.Outcome
	plan    *plan.Plan // after an error, only if that was a cycle
	json    []byte
	errored *plan.Plan // after any error, if the engine wrote one
	err     error
}

// isAlone reports whether the attempt is a destroy of a state without the survivors; see [narrowing.alone].
func (a attempt) isAlone() bool { return a.layout != nil && a.layout.LacksReads }

// step is what to do next: plan the scope's slice with the targets or, if final is set, stop.
type step struct {
	scope   *closure.Scope
	targets []target.Address
	layout  *instances.Layout

	// final is the attempt to keep or, with err, the one that explains the failure.
	final *attempt
	err   error
	// required is what may mend a failure that comes from leaving instances out, the least first.
	required []target.Set
}

// next decides from the attempts so far. It is pure; ctx only bounds the work of widening.
//
// First the engine's targets are settled for the scope in hand. Then that plan
// may widen the scope, which starts over. Each widening adds a block or an
// instance, to the slice or to an exclusion, so the loop ends.
func next(ctx context.Context, job problem, attempts []attempt) step {
	if job.conditions != nil {
		return nextForConditions(job, attempts)
	}
	if len(attempts) == 0 {
		return newNarrowing(job, job.start).start()
	}
	scope := attempts[len(attempts)-1].scope
	widenedAt := slices.IndexFunc(attempts, func(a attempt) bool { return a.scope == scope })
	narrowed := newNarrowing(job, scope).next(attempts[widenedAt:])
	if narrowed.final == nil || job.isAside {
		return narrowed
	}

	for _, more := range narrowed.required {
		wider, planAgain, err := scope.Require(ctx, more)
		if err != nil {
			return step{scope: scope, final: narrowed.final, err: err}
		}
		if planAgain {
			return newNarrowing(job, wider).start()
		}
	}

	failed := narrowed.err != nil
	nothingToLearn := narrowed.final.plan == nil || job.request.RefreshOnly && !failed
	if nothingToLearn {
		return narrowed
	}
	wider, planAgain, err := scope.Widen(ctx, narrowed.final.plan)
	switch {
	case planAgain: // a wider scope may mend a failure too
		return newNarrowing(job, wider).start()
	case failed:
		return narrowed
	case err != nil:
		return step{scope: scope, final: narrowed.final, err: err}
	}
	return step{scope: wider, final: narrowed.final}
}
