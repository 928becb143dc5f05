package cli

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

func (s *standIn) applyOptions() runner.ApplyOptions {
	return runner.ApplyOptions{Confirm: true, Wait: s.line.LockTimeout, Vars: s.line.Vars}
}

// applyBundle does not ask. As with the engines, a plan file is its own approval, and the options for planning do not count.
func (s *standIn) applyBundle(ctx context.Context, bundle *runner.Bundle) error {
	s.vars = s.line.Vars // they may open an encrypted plan
	r, err := s.runner(ctx, needsLedger)
	if err != nil {
		return err
	}
	return s.applied(r.ApplyBundle(ctx, bundle, s.applyOptions()))
}

func (s *standIn) applied(result *runner.Result, err error) error {
	s.report(result.Diagnostics)
	if err == nil {
		s.ui.Applied(s.heard.Outputs)
	}
	return err
}

func (s *standIn) planAndApply(ctx context.Context, q runner.Request) error {
	const maxAttempts = 5
	r, err := s.runner(ctx, needsLedger)
	if err != nil {
		return err
	}
	q.Save = true
	for attempt := 1; ; attempt++ {
		planned, err := r.Plan(ctx, q)
		if err != nil {
			return s.failedToPlan(q, planned, err)
		}
		// Where nobody is asked, a plan is shown only once it is the one that is applied.
		show := sync.OnceFunc(func() { s.showPlan(q, planned) })
		s.beforeApply = show
		result := &runner.Result{}
		approved, err := s.approves(ctx, r, q, planned, show)
		if approved {
			result, err = r.ApplyRun(ctx, planned.Run.ID, s.applyOptions())
		}
		if !result.Run.Claimed && !errors.Is(err, diag.NeedsApproval) {
			_, _ = s.openedLedger.Cancel(context.WithoutCancel(ctx), planned.Run.ID, "it was not applied") // otherwise it is pruned
		}
		// The engine would have planned under its lock, and so after the other apply.
		isOvertaken := errors.Is(err, diag.StaleSpec) && !errors.Is(err, diag.WrongState) && !result.Run.Claimed
		if isOvertaken && s.line.AutoApprove && attempt < maxAttempts {
			continue
		}
		show()
		if !approved && err == nil {
			s.status = exitError
			return nil
		}
		return s.applied(result, err)
	}
}

// approves decides whether a plan may be applied. It calls show before it asks.
func (s *standIn) approves(ctx context.Context, r *runner.Runner, q runner.Request, planned *runner.Result, show func()) (bool, error) {
	if !hasChanges(q, planned) || s.line.AutoApprove && isSwitchedOn("TFCLOSURE_CONFIRM_SCOPE") {
		return true, nil
	}
	added, err := addedToTargets(ctx, r, q, planned.Plan)
	if err != nil {
		return false, err
	}
	if len(added) > 0 {
		var reasons []string
		for _, address := range added {
			reasons = append(reasons, address.String()+": "+planned.Scope.Why(address).String())
		}
		beyond := diag.Errorf(diag.NotConfirmed, "the plan changes more than the engine's -target would").WithDetail(quote.List(reasons, 10))
		if s.line.AutoApprove {
			return false, beyond.WithFix("review it, and set TFCLOSURE_CONFIRM_SCOPE=1").WithFix("target those too")
		}
		beyond.Severity = diag.Warning
		planned.Diagnostics = append(planned.Diagnostics, beyond)
	}
	if s.line.AutoApprove {
		return true, nil
	}
	show()
	return s.ui.Approves(s.stdin, r.Origin().Workspace)
}

// addedToTargets returns what a plan changes, and the engine's own plan with these targets would not.
// What is pending is in the engine's plan without targets, and an exclusion only ever leaves out more.
func addedToTargets(ctx context.Context, r *runner.Runner, q runner.Request, p *plan.Plan) ([]target.Address, error) {
	if q.Pending || q.Excludes.Len() > 0 {
		return nil, nil
	}
	var others []target.Address
	for change := range p.Mutations() {
		previous, moved := change.PreviousAddress()
		if address := change.Address(); address.Kind() == target.Resource && !q.Targets.Contains(address) && (!moved || !q.Targets.Contains(previous)) {
			others = append(others, address)
		}
	}
	if len(others) == 0 {
		return nil, nil
	}
	g := p.Graph()
	if q.Destroy {
		latest, err := r.State(ctx)
		if err != nil {
			return nil, err
		}
		g = latest.Graph()
	}
	brought := broughtByTargets(g, q.Targets, q.Destroy)
	return slices.DeleteFunc(slices.Compact(others), func(address target.Address) bool { return brought[address.Block()] }), nil
}

// broughtByTargets returns the blocks that the engines add whole: the dependencies, or in a destroy the dependents.
func broughtByTargets(g *graph.Graph, targets target.Set, destroy bool) map[target.Block]bool {
	var unkeyed []target.Address
	for address := range targets.All() {
		unkeyed = append(unkeyed, address.Unkeyed())
	}
	blocks := target.NewSet(unkeyed...)
	var targeted []target.Block
	for node := range g.Nodes(target.Resource, target.Data, target.Ephemeral) {
		if address, _ := node.Block.Address(); blocks.Contains(address) {
			targeted = append(targeted, node.Block)
		}
	}
	brought := map[target.Block]bool{}
	if destroy {
		for _, block := range targeted { // one at a time, since one targeted block may depend on another
			for e := range g.Downstream(block) {
				brought[e.From] = true
			}
		}
		return brought
	}
	for e := range g.Upstream(targeted...) {
		brought[e.To] = true
	}
	for _, block := range targeted { // keys narrow a block that is targeted itself
		delete(brought, block)
	}
	return brought
}
