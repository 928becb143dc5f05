package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/gitrepo"
	"github.com/tfclosure/tfclosure/internal/report"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// storedRequest is kept with a run, so that a retry or a worker can repeat it.
type storedRequest struct {
	Version int     `json:"format_version"`
	Request Request `json:"request"`
}

// rules returns the workspace's rules under its name in the ledger.
func (r *Runner) rules() (lifecycle.Workspace, error) {
	w := r.options.Workspace
	if r.options.Ledger == nil {
		return w, diag.Errorf(diag.Usage, "saving, applying and recovering need a ledger").WithFix("set Options.Ledger")
	}
	var err error
	w.Name, err = r.WorkspaceName()
	return w, err
}

// Plan plans a request, again and again until its scope is stable. With a
// ledger, the plan is recorded as a manual run.
func (r *Runner) Plan(ctx context.Context, request Request) (*Result, error) {
	result := &Result{}
	if r.options.Ledger == nil && !request.Save {
		_, err := r.makePlan(ctx, request, result)
		return result, r.redactPlanning(request, result, err)
	}
	return result, r.planAsRun(ctx, request, lifecycle.Manual, result)
}

// Drift makes a refresh-only plan of a request, and records it as a drift run.
// See plan.Plan.ExplainDrift for what it has found.
func (r *Runner) Drift(ctx context.Context, request Request) (*Result, error) {
	request.RefreshOnly, request.Save = true, false
	if r.options.Ledger == nil {
		return r.Plan(ctx, request)
	}
	result := &Result{}
	return result, r.planAsRun(ctx, request, lifecycle.Drift, result)
}

func (r *Runner) planAsRun(ctx context.Context, q Request, trigger lifecycle.Trigger, result *Result) error {
	w, err := r.rules()
	if err = cmp.Or(err, r.checkModes(ctx, q)); err != nil {
		return err
	}
	private, err := json.Marshal(storedRequest{storedVersion, q})
	if err != nil {
		return err
	}
	if !q.isNative() {
		var abandon func()
		r, abandon = r.loadingAhead(ctx, q.Vars)
		defer abandon()
	}
	branch, commit := gitrepo.Head(ctx, r.root)
	job, err := r.options.Ledger.Begin(ctx, w, lifecycle.Request{
		Trigger: trigger, Branch: branch, Commit: commit, Targets: q.Targets, Excludes: q.Excludes, Targeted: !q.All,
	}, private)
	if err != nil {
		return err
	}
	return r.planJob(ctx, job, q, "", result)
}

// Retry plans a failed run again as a new attempt, in this directory as it is.
// The run's branch must be checked out.
func (r *Runner) Retry(ctx context.Context, id lifecycle.ID) (*Result, error) {
	result := &Result{}
	w, err := r.rules()
	if err != nil {
		return result, err
	}
	failed, err := r.options.Ledger.Run(ctx, id)
	if err != nil {
		return result, err
	}
	branch, commit := gitrepo.Head(ctx, r.root)
	if failed.Workspace != w.Name || branch != "" && branch != failed.Branch {
		return result, diag.Errorf(diag.Usage, "run %s is for the branch %s of %s", id, failed.Branch, failed.Workspace).WithFix("retry it from there")
	}
	next, err := r.options.Ledger.Retry(ctx, id)
	if err != nil {
		return result, err
	}
	job, err := r.options.Ledger.Start(ctx, w, next.ID)
	if err != nil {
		return result, err
	}
	q, err := requestOf(ctx, r.options.Ledger, job.Run())
	if err != nil {
		return result, fail(ctx, r.options.Ledger, job, result, err)
	}
	return result, r.planJob(ctx, job, q, commit, result)
}

func requestOf(ctx context.Context, l *ledger.Ledger, run lifecycle.Run) (Request, error) {
	private, err := l.Private(ctx, run.ID)
	if err != nil {
		return Request{}, err
	}
	var stored storedRequest
	if json.Unmarshal(private, &stored) != nil || stored.Version == 0 {
		stored = storedRequest{storedVersion, Request{All: !run.Targeted, Targets: run.Targets, Excludes: run.Excludes, Save: true}}
	}
	if run.Trigger == lifecycle.Drift {
		stored.Request.RefreshOnly, stored.Request.Save = true, false
	}
	return stored.Request, checkStoredVersion("stored request", stored.Version)
}

// until returns a context that also ends, with cause, once lost is closed.
func until(ctx context.Context, lost <-chan struct{}, cause error) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-lost:
			cancel(cause)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

func (r *Runner) planJob(ctx context.Context, job *ledger.Job, q Request, commit string, result *Result) error {
	result.Run = job.Run()
	ctx, stop := until(ctx, job.Lost(), errors.New("the run was canceled"))
	defer stop()
	saved, err := r.loggingTo(job).makePlan(ctx, q, result)
	err = r.redactPlanning(q, result, err)
	var run lifecycle.Run
	switch {
	case err != nil:
	case result.Run.Trigger == lifecycle.Drift:
		var found []byte
		if found, err = json.Marshal(driftReport{report.FormatVersion, slices.AppendSeq([]plan.Drifted{}, result.Plan.ExplainDrift())}); err == nil {
			run, err = job.Reported(ctx, found)
		}
	default:
		var stored []byte
		if saved != nil {
			saved.Spec.Run, saved.Spec.Workspace = string(result.Run.ID), result.Run.Workspace
			result.Spec = saved.Spec
			stored, err = saved.encode()
		}
		if err == nil {
			run, err = job.Planned(ctx, lifecycle.Outcome{Changes: result.Plan.Summary(), Reservation: result.Scope.Reservation(), Commit: commit}, stored)
		}
	}
	if err != nil {
		return fail(ctx, r.options.Ledger, job, result, err)
	}
	result.Run = run
	return nil
}

type driftReport struct {
	FormatVersion string         `json:"format_version"`
	Drift         []plan.Drifted `json:"drift"`
}

// fail ends a job with err, which it returns. If the ledger cannot be told, the run fails once its heartbeat is missed.
func fail(ctx context.Context, l *ledger.Ledger, job *ledger.Job, result *Result, err error) error {
	_, _ = job.Write([]byte(err.Error() + "\n"))
	if job.Fail(ctx, diag.From(err)[0].Summary) == nil {
		result.Run, _ = l.Run(context.WithoutCancel(ctx), job.Run().ID)
	}
	return err
}
