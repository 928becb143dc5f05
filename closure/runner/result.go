package runner

import (
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/quote"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/plan/parity"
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
	// Parity compares the plan with the full plan, if the request verifies.
	Parity *parity.Result
	// Run is the ledger's record, if there is a ledger.
	Run lifecycle.Run

	// Committed says that an apply's result is in the state.
	Committed bool
	// Remaining lists the planned changes that a failed or interrupted apply has not made.
	Remaining []target.Object

	// Diagnostics holds the warnings and notes. Errors are in the returned error.
	Diagnostics diag.List

	tree *config.Tree
}

// IsSecret reports whether the configuration declares a root variable as
// sensitive or ephemeral. If the configuration could not be read, all are.
func (r *Result) IsSecret(variable string) bool { return r.tree == nil || r.tree.IsSecret(variable) }

func (r *Result) note(diagnostics ...diag.Diagnostic) {
	for _, d := range diagnostics {
		if !slices.ContainsFunc(r.Diagnostics[max(len(r.Diagnostics)-50, 0):], func(earlier diag.Diagnostic) bool { return earlier.Error() == d.Error() }) {
			r.Diagnostics = append(r.Diagnostics, d)
		}
	}
}

// conclude adds what there is to say about the final scope.
func (r *Result) conclude(destroy bool) {
	r.Diagnostics = append(r.Diagnostics, r.Scope.Diagnostics()...)
	dependents, outputs := r.Scope.Stale()
	var names []string
	for address := range dependents.All() {
		name := address.String()
		if node, _ := r.tree.Graph.Node(address.Block()); node.PreventDestroy {
			names = slices.Insert(names, 0, name+" (which has prevent_destroy)")
		} else {
			names = append(names, name)
		}
	}
	for _, name := range outputs {
		names = append(names, "output."+name)
	}
	if len(names) > 0 {
		fix := "include them with --with-dependents"
		if destroy {
			fix = "remove their references to what is destroyed, then run a full plan"
		}
		r.note(diag.Warningf(diag.StaleDependents, "these depend on the scope, and may be left stale: %s", listed(names)).WithFix("%s", fix))
	}
}

func listed[T any](items []T) string { return quote.List(items, 10) }
