package planner

import (
	"context"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/proof"
	"github.com/tfclosure/tfclosure/target"
)

// withChecks adds to an outcome what the full plan would say of the check blocks.
func (p Planner) withChecks(ctx context.Context, in workspace.Inputs, outcome Outcome, kept step) (Outcome, error) {
	outcome.Checks = p.checksBeside(kept)
	warnings, err := p.evaluateChecks(ctx, in, sliceOf(kept.scope).Values, outcome.Checks)
	if outcome.Diagnostics = append(outcome.Diagnostics, warnings...); err != nil {
		return Outcome{Scope: outcome.Scope, Diagnostics: outcome.Diagnostics, Errored: outcome.Plan}, err
	}
	return outcome, nil
}

// checksBeside returns the check blocks that a plan of all that is pending must evaluate, and that its slice has not.
func (p Planner) checksBeside(kept step) []instances.Condition {
	slice := sliceOf(kept.scope)
	if !IsByEvidence(p.Request) || p.Request.Destroy || p.Request.RefreshOnly || kept.scope.Excluded().Len() > 0 || len(slices.Collect(slice.Graph().Nodes(target.Check))) == 0 {
		return nil
	}
	var shown instances.Showing
	if kept.final != nil {
		shown = proof.Of(kept.final.plan, slice.Planned)
	}
	return slices.DeleteFunc(slice.UnprovenChecks(shown.Changing.Union(shown.Drifted)), func(check instances.Condition) bool {
		_, isListed := shown.Unchanged[instances.Subject{Block: check.Block, At: check.At}]
		return isListed && kept.final.targets == nil
	})
}

// Recheck evaluates check blocks on the result of an apply, as the engine's own apply would have.
// That result is committed, so all that it returns are warnings.
func (p Planner) Recheck(ctx context.Context, in workspace.Inputs, checks []instances.Condition) diag.List {
	checks = slices.DeleteFunc(slices.Clone(checks), func(check instances.Condition) bool { return in.Tree.Declared(check.Block) == nil })
	p.Request = Request{NoRefresh: true}
	warnings, err := p.evaluateChecks(ctx, in, instances.Of(in.Tree, p.Setup.Given()), checks)
	for _, failure := range diag.From(err) {
		failure.Severity = diag.Warning
		warnings = append(warnings, failure)
	}
	return warnings
}

// evaluateChecks has the engine plan the slice of some check blocks, and returns what it says of them.
func (p Planner) evaluateChecks(ctx context.Context, in workspace.Inputs, values *instances.Values, checks []instances.Condition) (diag.List, error) {
	if len(checks) == 0 {
		return nil, nil
	}
	values = values.ForChecks()
	scope, err := closure.Compute(ctx, selecting(in, values, p.Request.Replace, checks))
	if err != nil {
		return nil, err
	}
	p.Progress.Planning("Evaluating check blocks")
	made, err := p.planAside(ctx, in, scope, checks)
	if err != nil {
		return nil, err
	}
	p.record(ctx, in, scope, made.plan)
	// The other warnings are of resources that are not pending.
	return slices.DeleteFunc(made.Diagnostics, func(d diag.Diagnostic) bool { return len(blocksAt(in.Tree.Graph, d.Range, target.Check)) == 0 }), nil
}
