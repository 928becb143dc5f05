package runner

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/background"
	"github.com/tfclosure/tfclosure/internal/host/gitrepo"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// planRecorded plans as a new run in the ledger. The inputs load while that is being recorded.
func (r *run) planRecorded(ctx context.Context, q Request, trigger lifecycle.Trigger) (Result, *journal.Saved, error) {
	if r.options.Ledger == nil {
		return Result{}, nil, errNoLedger()
	}
	loading, err := r.load(ctx, q)
	if err != nil {
		return Result{}, nil, err
	}
	defer loading.Abandon()
	private, err := r.encodeRequest(q)
	if err != nil {
		return Result{}, nil, err
	}
	branch, commit := gitrepo.Head(ctx, r.setup.Root)
	if branch == "" && commit != "" {
		branch = detachedAt + commit
	}
	job, err := r.options.Ledger.Begin(ctx, r.rules, lifecycle.Request{
		Trigger: trigger, Branch: branch, Commit: commit, Targets: q.Targets, Excludes: q.Excludes, Targeted: !q.All, Selection: selectionOf(q),
	}, private)
	if err != nil {
		return Result{}, nil, err
	}
	return r.planJob(ctx, job, q, "", loading)
}

// detachedAt, with a commit, stands for the branch of a checkout that has none.
// An empty one would mean the default branch, and no real one has a space in its name.
const detachedAt = "detached at "

// Retry plans a failed run again as a new attempt, in this directory as it is.
// The run's branch must be checked out. It fails at the run's gate as [Runner.Plan] does.
func (r *Runner) Retry(ctx context.Context, id lifecycle.ID) (*Result, error) {
	l := r.options.Ledger
	if l == nil {
		return &Result{}, errNoLedger()
	}
	failed, err := l.Run(ctx, id)
	if err != nil {
		return &Result{}, err
	}
	if strings.HasPrefix(failed.Branch, fromBundle) {
		return &Result{}, diag.Errorf(diag.Usage, "run %s has applied a bundle, which does not say how to plan it again", id).WithFix("plan again")
	}
	rules := r.options.Workspace
	rules.Name, err = r.WorkspaceName()
	if err != nil {
		return &Result{}, err
	}
	branch, commit := gitrepo.Head(ctx, r.workspace.Root)
	if failed.Workspace != rules.Name || !isCheckedOut(failed, branch, commit) {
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
	stored, err := requestOf(ctx, l, job.Run())
	if err != nil {
		return published(fail(ctx, l, job, err))
	}
	result, err := published(r.planQueued(ctx, job, stored, commit))
	if err != nil {
		return result, err
	}
	result.Gate = stored.Request.Gate // also where the plan is not saved
	return result, r.verdict(result, stored.Request)
}

// isCheckedOut reports whether a checkout can stand for a run's. One outside a repository can stand for any.
func isCheckedOut(run lifecycle.Run, branch, commit string) bool {
	if branch != "" {
		return branch == run.Branch
	}
	wasDetached := strings.HasPrefix(run.Branch, detachedAt) || run.Branch == "HEAD" // as the first release put it
	return commit == "" || commit == run.Commit || wasDetached
}

// planQueued plans a run that the ledger already has, and ends its job.
func (r *Runner) planQueued(ctx context.Context, job *ledger.Job, stored storedRequest, commit string) (Result, error) {
	q := stored.Request
	open := func(ctx context.Context) (*workspace.Setup, error) {
		return r.workspace.Repeating(stored.Piped).Setup(ctx, forWorkspace(slices.Concat(r.options.Vars, q.Vars)), stored.Further...)
	}
	began := false
	result, err := within(ctx, r, open, func(ctx context.Context, run *run) (Result, error) {
		if here := run.setup.Location; stored.State != nil && !stored.State.Is(here.Identity, true) {
			return Result{}, diag.Errorf(diag.WrongState, "the run is for the state %s, and this is %s", stored.State, here.Identity).WithFix("retry it from there")
		}
		run.seeksDrift = job.Run().Trigger == lifecycle.Drift
		loading, err := run.load(ctx, q)
		if err != nil {
			return Result{}, err
		}
		began = true
		defer loading.Abandon()
		result, _, err := run.planJob(ctx, job, q, commit, loading)
		return result, err
	})
	if !began {
		return fail(ctx, r.options.Ledger, job, err)
	}
	return result, err
}

// planJob plans, and ends the job with the outcome.
func (r *run) planJob(ctx context.Context, job *ledger.Job, q Request, commit string, loading background.Task[workspace.Inputs]) (Result, *journal.Saved, error) {
	ctx, stop := until(ctx, job.Lost(), errors.New("the run was canceled"))
	defer stop()
	result, saved, err := r.plan(ctx, r.planner(q, r.reportingTo(job)), loading)
	result.Run = job.Run()
	if saved != nil {
		saved.Spec.Run, saved.Spec.Workspace = string(result.Run.ID), result.Run.Workspace
		result.Spec, result.Gate = saved.Spec, q.Gate
	}
	var ended lifecycle.Run
	if err == nil {
		ended, err = r.endPlanning(ctx, job, result, saved, commit)
	}
	if err != nil {
		failed, err := r.fail(ctx, job, err)
		return result.then(failed), nil, err
	}
	result.Run = ended
	return result, saved, nil
}

const driftReportVersion = "1.0"

type driftReport struct {
	FormatVersion string         `json:"format_version"`
	Drift         []plan.Drifted `json:"drift"`
}

func (r *run) endPlanning(ctx context.Context, job *ledger.Job, result Result, saved *journal.Saved, commit string) (lifecycle.Run, error) {
	if result.Run.Trigger == lifecycle.Drift {
		drifted := result.Plan
		if r.setup.IsEncrypted() {
			drifted = drifted.WithoutValues()
		}
		found, err := json.Marshal(driftReport{driftReportVersion, slices.AppendSeq([]plan.Drifted{}, drifted.ExplainDrift())})
		if err != nil {
			return lifecycle.Run{}, err
		}
		return job.Reported(ctx, found)
	}
	outcome := lifecycle.Outcome{Changes: result.Plan.Summary(), Reservation: result.Scope.Reservation(), Commit: commit}
	if saved == nil {
		return job.Planned(ctx, outcome, nil)
	}
	if err := r.seal(ctx, saved); err != nil {
		return lifecycle.Run{}, err
	}
	stored, err := saved.Encode()
	if err != nil {
		return lifecycle.Run{}, err
	}
	return job.Planned(ctx, outcome, stored)
}
