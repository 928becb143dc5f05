package planner

import (
	"context"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/proof"
	"github.com/tfclosure/tfclosure/plan"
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
	if !IsByEvidence(p.Request) || p.Request.Destroy || p.Request.RefreshOnly || kept.scope.Excluded().Len() > 0 || !hasChecks(slice) {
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

func hasChecks(slice *instances.Slice) bool {
	for range slice.Graph().Nodes(target.Check) {
		return true
	}
	return false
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
	p.Request.Save, p.Request.Pending, p.Request.ChangedSince, p.Request.Changed = false, false, "", nil
	scope, err := closure.Compute(ctx, selecting(in, values, p.Request.Replace, checks))
	if err != nil {
		return nil, err
	}
	p.Progress.Planning("Evaluating check blocks")
	p.Progress = withoutSteps{p.Progress}
	last, box, _, err := p.loop(ctx, problem{inputs: in, request: p.Request, start: scope, conditions: checks})
	defer box.remove()
	if err != nil {
		return nil, err
	}
	if last.err != nil {
		return nil, withoutSecretsOf(last.final.errored, InUsersFiles(diag.From(last.err), box.Dirs)).Err()
	}
	p.record(ctx, in, scope, last.final.plan)
	return aboutChecks(in, last.final.plan, InUsersFiles(last.final.Diagnostics, box.Dirs)), nil
}

// aboutChecks keeps the warnings that point into a check block. The others are of resources that are not pending.
func aboutChecks(in workspace.Inputs, made *plan.Plan, warnings diag.List) diag.List {
	return withoutSecretsOf(made, slices.DeleteFunc(warnings, func(d diag.Diagnostic) bool {
		for node := range in.Tree.Graph.Nodes(target.Check) {
			if at := node.Range; at.File == d.Range.File && at.Line <= d.Range.Line && d.Range.Line <= at.EndLine {
				return false
			}
		}
		return true
	}))
}
