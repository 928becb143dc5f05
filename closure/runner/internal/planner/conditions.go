package planner

import (
	"context"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// checkConditions stops a run where the full plan would stop on a condition outside the slice.
// What the evaluator cannot prove, the engine plans in a slice of its own, so that the scope takes nothing on.
// That plan is returned only with an error, since it knows which values the error must not show.
func (p Planner) checkConditions(ctx context.Context, in workspace.Inputs, kept step) (*plan.Plan, error) {
	if kept.scope.Covers(target.Address{}) || p.Request.Pending { // a false condition has no proof
		return nil, nil
	}
	onlyVariables := p.Request.Destroy || p.Request.RefreshOnly
	unproven := sliceOf(kept.scope).Unproven(instances.Inquiry{Write: kept.scope.Write(), OnlyVariables: onlyVariables, IsChecked: checkedBy(kept)})
	var static, planned []instances.Condition
	for _, condition := range unproven {
		if !condition.IsStatic {
			planned = append(planned, condition)
		} else if kept.scope.WhyBlock(condition.Block).Cause == "" { // the engine has validated all of the slice
			static = append(static, condition)
		}
	}
	stateless := in
	stateless.State = nil
	if errored, err := p.check(ctx, stateless, kept, static); err != nil {
		return errored, err
	}
	return p.check(ctx, in, kept, planned)
}

// check has the engine plan the slice of some conditions, which are all static or all not.
func (p Planner) check(ctx context.Context, in workspace.Inputs, kept step, unproven []instances.Condition) (*plan.Plan, error) {
	if len(unproven) == 0 {
		return nil, nil
	}
	scope, err := closure.Compute(ctx, selecting(in, sliceOf(kept.scope).Values, replacedWithin(p.Request.Replace, kept.scope), unproven))
	if err != nil {
		return nil, err
	}
	if p.Request.Destroy && !canCheckInDestroy(in, scope, p.Request.NoRefresh) {
		p.Request.Destroy, p.Request.RefreshOnly = false, !p.Request.NoRefresh && !p.Request.MinimalRefresh
	}
	p.Progress.Planning("Checking conditions outside the slice")
	made, err := p.planAside(ctx, in, scope, unproven)
	return made.errored, err
}

// canCheckInDestroy reports whether a destroy of a slice, which is never applied, stops just where the full destroy would.
// It does not if the slice has prevent_destroy, or no object: the engines then skip the refresh that evaluates variables.
func canCheckInDestroy(in workspace.Inputs, scope *closure.Scope, noRefresh bool) bool {
	for block := range scope.Blocks() {
		if node, _ := in.Tree.Graph.Node(block); node.PreventDestroy {
			return false
		}
	}
	for selector := range sliceOf(scope).Planned.All() {
		for range in.State.Objects(selector) {
			return true
		}
	}
	return noRefresh
}

// checkedBy tells where a plan has evaluated conditions.
func checkedBy(kept step) func(target.Block, target.Address) bool {
	scope, slice := kept.scope, sliceOf(kept.scope)
	return func(block target.Block, at target.Address) bool {
		switch {
		case kept.final.isAlone(): // it has not seen the values of what survives
			return false
		case isStored(block):
			return slice.Planned.Contains(at) && !scope.Excluded().Overlaps(at)
		case scope.WhyBlock(block).Cause == "":
			return false
		case kept.final.targets != nil:
			return survivesTargeting(slice.Graph(), block)
		}
		return kept.final.layout == nil || !slice.Repeats(block) || slice.Planned.Overlaps(at)
	}
}

// selecting returns the request for a slice that has the conditions.
func selecting(in workspace.Inputs, values *instances.Values, replace target.Set, conditions []instances.Condition) closure.Request {
	var targets []target.Address
	var blocks []target.Block
	for _, condition := range conditions {
		targets = append(targets, condition.Reads...)
		if isStored(condition.Block) {
			targets = append(targets, condition.At)
		} else {
			blocks = append(blocks, condition.Block)
		}
	}
	return closure.Request{
		Config: in.Tree.Graph, State: in.State, Values: valuesOf(values), Targets: target.NewSet(targets...), Blocks: blocks,
		Options: closure.Options{Replace: replace, AllowMissing: true},
	}
}

// nextForConditions is [next] for a plan that is made only for its errors, and so never widens.
func nextForConditions(job problem, attempts []attempt) step {
	n := newNarrowing(job, job.start)
	isDroppedByTargets := func(c instances.Condition) bool { return !survivesTargeting(job.inputs.Tree.Graph, c.Block) }
	switch mustNotTarget := slices.ContainsFunc(job.conditions, isDroppedByTargets); {
	case len(attempts) == 0 && job.conditions[0].IsStatic:
		return n.planWith([]target.Address{nothing})
	case len(attempts) == 0 && mustNotTarget:
		return step{scope: job.start, layout: sliceOf(job.start).UntargetedLayout(job.conditions)}
	case len(attempts) == 1 && mustNotTarget && attempts[0].err != nil && attempts[0].layout != nil && n.mayWaitForOthers():
		return n.planWith(nil) // in the full plan, the operand may be unknown
	case len(attempts) == 0:
		return n.start()
	case mustNotTarget || job.conditions[0].IsStatic || attempts[len(attempts)-1].err == nil:
		last := attempts[len(attempts)-1]
		return n.stop(last, last.err)
	}
	return n.next(attempts)
}

// survivesTargeting reports whether the engines are sure to evaluate a block of the slice under -target:
// a resource, or a root output that reads one.
func survivesTargeting(g *graph.Graph, block target.Block) bool {
	if block.Kind() != target.Output || !block.Module().IsRoot() {
		return isStored(block)
	}
	for e := range g.Upstream(block) {
		if isStored(e.To) {
			return true
		}
	}
	return false
}
