package runner

import (
	"cmp"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Result is what a call has achieved. A [Runner] returns one with an error too,
// which has the parts that were reached.
type Result struct {
	// Scope is the final closure. It is nil when a stored plan is applied; see Spec.
	Scope *closure.Scope
	Plan  *plan.Plan
	// Spec describes the plan if it was saved.
	Spec *closure.Spec
	// Gate is what is stored with a saved plan, or with a retry's request.
	Gate Gate
	// Parity compares the plan with the full plan, if the request verifies.
	Parity *parity.Result
	// Run is the ledger's record, if there is a ledger.
	Run lifecycle.Run

	// Committed says that an apply's result is in the state.
	Committed bool
	// Applied is the slice of the state, with its outputs and secrets, once all of the plan is applied and committed.
	Applied *state.State
	// Remaining lists the planned changes that a failed or interrupted apply has not made.
	Remaining []target.Object

	// Diagnostics holds the warnings and notes. Errors are in the returned error.
	Diagnostics diag.List

	tree        *config.Tree
	holdsSecret func(variable string) bool
}

// IsSecret reports whether a root variable must not be shown: the configuration declares it as sensitive
// or ephemeral, or the request's value for it is secret somewhere else, as in a module or to a provider.
// If the configuration could not be read, all are.
func (r *Result) IsSecret(variable string) bool {
	return r.tree == nil || r.tree.IsSecret(variable) || r.holdsSecret != nil && r.holdsSecret(variable)
}

func resultOf(outcome planner.Outcome) Result {
	return Result{Scope: outcome.Scope, Plan: outcome.Plan, Parity: outcome.Parity, Diagnostics: outcome.Diagnostics}
}

// then adds the parts that a later step has reached.
func (r Result) then(later Result) Result {
	r.Scope = cmp.Or(later.Scope, r.Scope)
	r.Plan = cmp.Or(later.Plan, r.Plan)
	r.Spec = cmp.Or(later.Spec, r.Spec)
	r.Applied = cmp.Or(later.Applied, r.Applied)
	if !later.Gate.IsZero() {
		r.Gate = later.Gate
	}
	r.Parity = cmp.Or(later.Parity, r.Parity)
	r.tree = cmp.Or(later.tree, r.tree)
	if later.Run.ID != "" {
		r.Run = later.Run
	}
	if later.Committed {
		r.Committed, r.Remaining = true, later.Remaining
	}
	return r.noting(later.Diagnostics...)
}

// noting adds the diagnostics that r does not have yet.
func (r Result) noting(diagnostics ...diag.Diagnostic) Result {
	said := map[string]bool{}
	for _, d := range r.Diagnostics {
		said[d.Error()] = true
	}
	r.Diagnostics = slices.Clip(r.Diagnostics)
	for _, d := range diagnostics {
		if text := d.Error(); !said[text] {
			said[text] = true
			r.Diagnostics = append(r.Diagnostics, d)
		}
	}
	return r
}

// published adapts a step's result to the public API, whose results are never nil.
func published(result Result, err error) (*Result, error) { return &result, err }

func listed[T any](items []T) string { return quote.List(items, 10) }
