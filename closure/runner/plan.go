package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/closure/runner/internal/records"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/host/background"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// Scope computes the closure of a request. It runs no plan, but for what is pending it reads the data sources. A plan may widen it.
// The result has no Plan. After an error it still has the warnings so far.
func (r *Runner) Scope(ctx context.Context, request Request) (*Result, error) {
	return published(within(ctx, r, r.given(request.Vars), func(ctx context.Context, run *run) (Result, error) {
		in, err := run.setup.Inputs(ctx)
		if err != nil {
			return Result{}, err
		}
		selected, err := run.planner(request, run.report).Select(ctx, in)
		result := Result{tree: in.Tree}.then(resultOf(selected))
		if err != nil {
			return result, err
		}
		return result.noting(planner.Remarks(in.Tree.Graph, result.Scope, request.Destroy)...), nil
	}))
}

// Plan plans a request, again and again until its scope is stable. With a
// ledger, the plan is recorded as a manual run.
//
// If a policy of Request.Gate or Options.Workspace denies the plan, the error matches diag.PolicyDenied.
// If the gate asks for approvals and the plan is not saved, it matches diag.NeedsApproval.
// The result is whole in both cases, and [Result.Judge] gives the findings.
func (r *Runner) Plan(ctx context.Context, request Request) (*Result, error) {
	result, err := published(r.plan(ctx, request, lifecycle.Manual))
	if err != nil {
		return result, err
	}
	return result, r.verdict(result, request)
}

// Drift makes a refresh-only plan of a request, or an ordinary one where the engine fails on that, and records it as a drift run.
// See plan.Plan.ExplainDrift for what it has found, which is pending from then on.
// A large state is checked in pieces. If one fails, the error matches diag.PieceFailed, and the plan has the others.
func (r *Runner) Drift(ctx context.Context, request Request) (*Result, error) {
	request.RefreshOnly, request.Save = true, false
	return published(r.plan(ctx, request, lifecycle.Drift))
}

func (r *Runner) plan(ctx context.Context, q Request, trigger lifecycle.Trigger) (Result, error) {
	return within(ctx, r, r.given(q.Vars), func(ctx context.Context, run *run) (Result, error) {
		run.seeksDrift = trigger == lifecycle.Drift
		if r.options.Ledger != nil || q.Save {
			result, _, err := run.planRecorded(ctx, q, trigger)
			return result, err
		}
		loading, err := run.load(ctx, q)
		if err != nil {
			return Result{}, err
		}
		defer loading.Abandon()
		result, _, err := run.plan(ctx, run.planner(q, run.report), loading)
		return result, err
	})
}

func (r *run) planner(q Request, report reporter) planner.Planner {
	kept := &records.Records{
		Ledger: r.options.Ledger, Workspace: r.rules.Name, InLedger: r.options.Ledger != nil && !r.options.LocalProofs, Home: r.setup.Home, Dir: r.setup.ProofsDir(),
	}
	return planner.Planner{Setup: r.setup, Request: q, Progress: report, Records: kept, SeeksDrift: r.seeksDrift, PieceSize: r.options.pieceSize}
}

// load checks a request, and starts to read what its plan needs.
func (r *run) load(ctx context.Context, q Request) (loading background.Task[workspace.Inputs], _ error) {
	_, badPolicy := q.Gate.Policy()
	if err := cmp.Or(r.planner(q, r.report).CheckModes(), badPolicy); err != nil {
		return loading, err
	}
	if !planner.IsNative(q) {
		return background.Start(ctx, r.setup.Inputs), nil
	}
	return background.Start(ctx, func(context.Context) (workspace.Inputs, error) {
		tree, _ := r.setup.Config() // a native plan goes ahead without
		return workspace.Inputs{Tree: tree}, nil
	}), nil
}

// plan returns a redacted result and error, and the plan for storing if the request saves it.
func (r *run) plan(ctx context.Context, p planner.Planner, loading background.Task[workspace.Inputs]) (Result, *journal.Saved, error) {
	in, err := loading.Wait()
	var outcome planner.Outcome
	if err == nil {
		outcome, err = r.selectAndPlan(ctx, p, in)
	}
	if err == nil && p.Request.Destroy {
		err = r.restoreMoves(ctx, in, &outcome)
	}
	if standIn := r.setup.Engine.StandIn; standIn != nil {
		standIn.Plan = outcome.Transcript
	}
	result := Result{tree: in.Tree}.then(resultOf(outcome))
	hide := r.redactor(cmp.Or(outcome.Errored, outcome.Plan))
	result.holdsSecret = hide.holdsSecret
	result.Diagnostics = hide.list(result.Diagnostics)
	if err != nil || !p.Request.Save {
		return result, nil, hide.err(err)
	}
	saved, err := journal.Save(r.setup, in.Tree, outcome, p.Request)
	return result, saved, err
}

func (r *run) selectAndPlan(ctx context.Context, p planner.Planner, in workspace.Inputs) (planner.Outcome, error) {
	selected, err := p.FirstScope(ctx, in)
	if err != nil {
		return selected, err
	}
	if !planner.IsNative(p.Request) {
		if err := r.checkExecutesHere(ctx, specOf(selected.Scope, p.Request)); err != nil {
			return selected, err
		}
	}
	warnings, err := r.checkRecovered(selected.Scope.Reservation())
	selected.Diagnostics = append(selected.Diagnostics, warnings...)
	if err != nil {
		return selected, err
	}
	planned, err := p.Plan(ctx, in, selected.Scope)
	planned.Diagnostics = slices.Concat(selected.Diagnostics, planned.Diagnostics)
	if err == nil {
		if err = selected.CheckLeavesOthers(planned.Plan); err != nil {
			planned.Plan, planned.Errored = nil, planned.Plan
		}
	}
	return planned, err
}
