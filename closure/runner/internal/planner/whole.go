package planner

import (
	"context"
	"errors"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/proof"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

// planWhole runs the engine's own plan in the real root module: the full one, unless there are targets.
func (p Planner) planWhole(ctx context.Context, log func(line string), targets ...string) attempt {
	// The file holds the state, and the user may encrypt only that. A key of ours would reach the providers, so it stays in memory instead.
	out, remove, err := scratch.File(planFile, p.Setup.IsEncrypted())
	if err != nil {
		return attempt{err: err}
	}
	defer remove()
	call := p.newCall(p.Setup.Engine, out, log)
	for _, address := range targets {
		call.args = append(call.args, "-target="+address)
	}
	return call.run(ctx)
}

// FirstScope returns the scope with which planning starts. For a native plan, that needs no inputs.
func (p Planner) FirstScope(ctx context.Context, in workspace.Inputs) (Outcome, error) {
	if !IsNative(p.Request) {
		p.maySweep = true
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
	before := workspace.Inputs{Tree: tree}
	if tree != nil && p.Records.Keeps() && !p.Request.Destroy && !p.Setup.MayExecuteRemotely() {
		before.State, _ = p.Setup.ReadState(ctx) // the engine reports a fault
	}
	whole := p.planWhole(ctx, p.Progress.Log)
	outcome := Outcome{Scope: everything, Diagnostics: whole.Diagnostics, Errored: whole.errored}
	switch {
	case whole.err != nil && tree != nil:
		return outcome, withFirstStage(diag.From(whole.err), tree.Graph, whole.Planned).Err()
	case whole.err != nil:
		return outcome, whole.err
	}
	if before.State != nil {
		p.recordWhole(ctx, before, whole.plan)
	}
	if outcome.Plan = whole.plan; tree != nil {
		outcome.Plan = whole.plan.WithGraph(tree.Graph)
	}
	return outcome, nil
}

func unverifiable(cause error) error {
	return errors.Join(diag.Errorf(diag.Unproven, "the scoped plan cannot be verified, because the full plan fails"), cause)
}

// recordWhole records the proofs of a full plan. The engine reads the state by itself, so that must be the same before and after.
func (p Planner) recordWhole(ctx context.Context, before workspace.Inputs, full *plan.Plan) {
	if after, err := p.Setup.ReadState(ctx); err == nil && after.Lineage() == before.State.Lineage() && after.Serial() == before.State.Serial() {
		shown := proof.Of(full, target.NewSet(target.Address{}))
		p.recordShown(ctx, before, instances.Of(before.Tree, p.Setup.Given()), shown, full.EngineVersion())
	}
}

// verifying returns how a scoped plan is held against the full one.
func verifying(g *graph.Graph, scoped Outcome) parity.Options {
	options := parity.Options{Covers: scoped.Scope.Covers, AllowEmpty: true, Unredacted: true} // the selectors have been checked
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
	return options
}

// verifyAll holds a plan that claims to have every change against the full one. It passes over
// what only drift explains: a difference outside the scope that a plan without a refresh does not have.
func (p Planner) verifyAll(ctx context.Context, full *plan.Plan, scoped Outcome) (parity.Result, error) {
	if result := compareChanges(full, full, scoped); result.Err() == nil || p.Request.NoRefresh {
		return result, nil
	}
	p.Progress.Verifying("Planning everything without a refresh, to tell drift apart")
	p.Request.NoRefresh, p.Request.MinimalRefresh = true, false
	unrefreshed := p.planWhole(ctx, func(string) {})
	if unrefreshed.err != nil {
		return parity.Result{}, unverifiable(unrefreshed.err)
	}
	return compareChanges(full, unrefreshed.plan, scoped), nil
}

// compareChanges compares what the scope may change, and what the witness changes.
func compareChanges(full, witness *plan.Plan, scoped Outcome) parity.Result {
	changed := map[target.Address]bool{}
	for change := range witness.Mutations() {
		changed[change.Address()] = true
	}
	options := parity.Options{AllowEmpty: true, EveryOutput: true, Unredacted: true}
	options.Covers = func(address target.Address) bool { return changed[address] || scoped.Scope.Covers(address) }
	planned := slices.Collect(scoped.Scope.Outputs())
	for output := range witness.Outputs() {
		if !output.Action().Mutates() && !slices.Contains(planned, output.Name()) {
			options.IgnoreOutputs = append(options.IgnoreOutputs, output.Name())
		}
	}
	return options.Compare(full, scoped.Plan)
}
