package runner

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/background"
	"github.com/tfclosure/tfclosure/internal/gitrepo"
	"github.com/tfclosure/tfclosure/internal/report"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// planRecorded plans as a new run in the ledger. The inputs load while that is being recorded.
func (r *run) planRecorded(ctx context.Context, q Request, trigger lifecycle.Trigger) (Result, *journal.Saved, error) {
	rules, err := r.rules()
	if err != nil {
		return Result{}, nil, err
	}
	if err := r.planner(q, r.report).CheckModes(ctx); err != nil {
		return Result{}, nil, err
	}
	private, err := json.Marshal(storedRequest{journal.Version, q})
	if err != nil {
		return Result{}, nil, err
	}
	loading := r.load(ctx, q)
	defer loading.Abandon()
	branch, commit := gitrepo.Head(ctx, r.setup.Root)
	job, err := r.options.Ledger.Begin(ctx, rules, lifecycle.Request{
		Trigger: trigger, Branch: branch, Commit: commit, Targets: q.Targets, Excludes: q.Excludes, Targeted: !q.All,
	}, private)
	if err != nil {
		return Result{}, nil, err
	}
	return r.planJob(ctx, job, q, "", loading)
}

// Retry plans a failed run again as a new attempt, in this directory as it is.
// The run's branch must be checked out.
func (r *Runner) Retry(ctx context.Context, id lifecycle.ID) (*Result, error) {
	rules, err := within(ctx, r, nil, func(_ context.Context, run *run) (lifecycle.Workspace, error) { return run.rules() })
	if err != nil {
		return &Result{}, err
	}
	l := r.options.Ledger
	failed, err := l.Run(ctx, id)
	if err != nil {
		return &Result{}, err
	}
	branch, commit := gitrepo.Head(ctx, r.workspace.Root)
	if failed.Workspace != rules.Name || branch != "" && branch != failed.Branch {
		return &Result{}, diag.Errorf(diag.Usage, "run %s is for the branch %s of %s", id, failed.Branch, failed.Workspace).WithFix("retry it from there")
	}
	next, err := l.Retry(ctx, id)
	if err != nil {
		return &Result{}, err
	}
	job, err := l.Start(ctx, rules, next.ID)
	if err != nil {
		return &Result{}, err
	}
	q, err := requestOf(ctx, l, job.Run())
	if err != nil {
		return published(fail(ctx, l, job, err))
	}
	return published(r.planQueued(ctx, job, q, commit))
}

// planQueued plans a run that the ledger already has.
func (r *Runner) planQueued(ctx context.Context, job *ledger.Job, q Request, commit string) (Result, error) {
	return within(ctx, r, q.Vars, func(ctx context.Context, run *run) (Result, error) {
		if err := run.planner(q, run.report).CheckModes(ctx); err != nil {
			return fail(ctx, r.options.Ledger, job, err)
		}
		loading := run.load(ctx, q)
		defer loading.Abandon()
		result, _, err := run.planJob(ctx, job, q, commit, loading)
		return result, err
	})
}

// planJob plans, and ends the job with the outcome.
func (r *run) planJob(ctx context.Context, job *ledger.Job, q Request, commit string, loading background.Task[workspace.Inputs]) (Result, *journal.Saved, error) {
	ctx, stop := until(ctx, job.Lost(), errors.New("the run was canceled"))
	defer stop()
	result, saved, err := r.plan(ctx, r.planner(q, r.report.loggingTo(job)), loading)
	result.Run = job.Run()
	if saved != nil {
		saved.Spec.Run, saved.Spec.Workspace = string(result.Run.ID), result.Run.Workspace
		result.Spec = saved.Spec
	}
	var ended lifecycle.Run
	if err == nil {
		ended, err = endPlanning(ctx, job, result, saved, commit)
	}
	if err != nil {
		failed, err := fail(ctx, r.options.Ledger, job, err)
		return result.then(failed), nil, err
	}
	result.Run = ended
	return result, saved, nil
}

type driftReport struct {
	FormatVersion string         `json:"format_version"`
	Drift         []plan.Drifted `json:"drift"`
}

func endPlanning(ctx context.Context, job *ledger.Job, result Result, saved *journal.Saved, commit string) (lifecycle.Run, error) {
	if result.Run.Trigger == lifecycle.Drift {
		found, err := json.Marshal(driftReport{report.FormatVersion, slices.AppendSeq([]plan.Drifted{}, result.Plan.ExplainDrift())})
		if err != nil {
			return lifecycle.Run{}, err
		}
		return job.Reported(ctx, found)
	}
	outcome := lifecycle.Outcome{Changes: result.Plan.Summary(), Reservation: result.Scope.Reservation(), Commit: commit}
	if saved == nil {
		return job.Planned(ctx, outcome, nil)
	}
	stored, err := saved.Encode()
	if err != nil {
		return lifecycle.Run{}, err
	}
	return job.Planned(ctx, outcome, stored)
}
