package planner

import (
	"context"
	"errors"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

// planWhole runs the engine's own full plan, in the real root module.
func (p Planner) planWhole(ctx context.Context, log func(line string)) attempt {
	out, remove, err := wholePlanFile(p.Setup)
	if err != nil {
		return attempt{err: err}
	}
	defer remove()
	call := planCall{engine: p.Setup.Engine, args: planArguments(p.Setup, p.Request, out), showArgs: p.Setup.LoadingVariables(), out: out, log: log}
	return call.run(ctx)
}

// wholePlanFile returns where a plan in the real root module goes. It holds the state, and the user
// may encrypt only that. A key of ours would reach the providers, so the file stays in memory instead.
func wholePlanFile(setup *workspace.Setup) (path string, remove func(), err error) {
	return scratch.File(planFile, setup.IsEncrypted())
}

// FirstScope returns the scope with which planning starts. For a native plan, that needs no inputs.
func (p Planner) FirstScope(ctx context.Context, in workspace.Inputs) (Outcome, error) {
	if !IsNative(p.Request) {
		return p.Select(ctx, in)
	}
	scope, err := closure.Compute(ctx, closure.Request{
		Config: new(graph.Builder).Graph(), Targets: target.NewSet(target.Address{}), Options: p.Request.Options,
	})
	return Outcome{Scope: scope, Diagnostics: p.Setup.Warnings}, err
}

// planNatively makes a full plan that needs nothing of ours, and so is the way
// out of every refusal. The tree only explains the plan, and may be nil.
func (p Planner) planNatively(ctx context.Context, tree *config.Tree, everything *closure.Scope) (Outcome, error) {
	p.Progress.Planning("Planning everything")
	whole := p.planWhole(ctx, p.Progress.Log)
	outcome := Outcome{Scope: everything, Diagnostics: whole.Diagnostics, Errored: whole.errored}
	switch {
	case whole.err != nil && tree != nil:
		return outcome, withFirstStage(diag.From(whole.err), tree.Graph, whole.Planned).Err()
	case whole.err != nil:
		return outcome, whole.err
	case tree != nil:
		outcome.Plan = whole.plan.WithGraph(tree.Graph)
	default:
		outcome.Plan = whole.plan
	}
	return outcome, nil
}

func unverifiable(cause error) error {
	return errors.Join(diag.Errorf(diag.Unproven, "the scoped plan cannot be verified, because the full plan fails"), cause)
}

// verify holds a scoped plan against the full one.
func verify(g *graph.Graph, full *plan.Plan, scoped Outcome) parity.Result {
	options := parity.Options{Covers: scoped.Scope.Covers, AllowEmpty: true} // the selectors have been checked
	planned := scoped.Scope.Write().Union(scoped.Scope.Read())
	// An output that also reads instances outside the scope sees them as they are now.
	for name := range scoped.Scope.Outputs() {
		for e := range g.Upstream(target.NewBlock(target.Address{}, target.Output, name)) {
			if address, _ := e.To.Address(); e.To.Kind() == target.Resource && !planned.Contains(address) {
				options.IgnoreOutputs = append(options.IgnoreOutputs, name)
				break
			}
		}
	}
	return options.Compare(full, scoped.Plan)
}
