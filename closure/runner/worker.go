package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// Hook prepares a fresh clone before init, for a plan and again for its apply.
// It is given the root module's directory, and the run's log.
type Hook func(ctx context.Context, dir string, log io.Writer) error

// Worker takes runs from a ledger through their steps, each in a fresh clone.
// A plan and its apply may be done by workers on different machines.
type Worker struct {
	// Options need a Ledger, and a Workspace with its Name and Path.
	// Options.Dir is the worker's own directory. It holds the clones, and the
	// results of unfinished applies, so it must survive a restart.
	Options Options
	// Repository is what git clones.
	Repository string
	Hooks      []Hook
	InitArgs   []string
	// Vars come before a run's own.
	Vars []Var
	// Wait is how long an apply queues behind a conflicting reservation.
	Wait time.Duration
}

// Next does the oldest apply that is queued and passes the gate, or else the
// oldest queued plan. The result is nil if there is nothing to do. An apply
// whose reservation is taken stays queued, and lets a plan go first.
func (w Worker) Next(ctx context.Context) (*Result, error) {
	if err := w.check(); err != nil {
		return nil, err
	}
	run, found, err := w.Options.Ledger.NextApply(ctx, w.Options.Workspace)
	if err != nil {
		return nil, err
	}
	var blocked *Result
	var conflict error
	if found {
		blocked, conflict = w.Apply(ctx, run.ID)
		mustWait := errors.Is(conflict, diag.ReservationConflict) || errors.Is(conflict, diag.NeedsApproval)
		if blocked.Run.Claimed || !mustWait {
			return blocked, conflict
		}
	}
	run, found, err = w.Options.Ledger.NextPlan(ctx, w.Options.Workspace)
	if err != nil || !found {
		return blocked, cmp.Or(err, conflict)
	}
	return w.Plan(ctx, run.ID)
}

func (w Worker) check() error {
	if w.Options.Ledger == nil || w.Options.Workspace.Name == "" || w.Options.Dir == "" || w.Repository == "" {
		return diag.Errorf(diag.Usage, "a worker needs a ledger, a workspace name, a directory and a repository")
	}
	if !filepath.IsLocal(cmp.Or(w.Options.Workspace.Path, ".")) {
		return diag.Errorf(diag.Usage, "the workspace's path must lie inside the repository")
	}
	return nil
}

// Plan clones a queued run's branch, runs the hooks and init, plans, and stores the plan.
func (w Worker) Plan(ctx context.Context, id lifecycle.ID) (*Result, error) {
	if err := w.check(); err != nil {
		return &Result{}, err
	}
	l := w.Options.Ledger
	job, err := l.Start(ctx, w.Options.Workspace, id)
	if err != nil {
		return &Result{}, err
	}
	stored, err := requestOf(ctx, l, job.Run())
	if err != nil {
		return published(fail(ctx, l, job, err))
	}
	c, err := w.checkOut(ctx, job.Run(), job)
	defer c.remove()
	if err != nil {
		return published(fail(ctx, l, job, err))
	}
	return published(c.planQueued(ctx, job, stored, c.commit))
}

// Apply clones the commit that a run has planned, and applies exactly its stored
// plan. A plan that is stale, or has nothing to do, is canceled with the reason.
// It stays planned if the gate or a reservation is in its way. Any other fault fails the run.
func (w Worker) Apply(ctx context.Context, id lifecycle.ID) (*Result, error) {
	queued, err := w.admitted(ctx, id)
	result := Result{Run: queued}
	if err != nil {
		return &result, err
	}
	// The run has no log to write to until it is claimed.
	var preparation bytes.Buffer
	c, err := w.checkOut(ctx, queued, &preparation)
	defer c.remove()
	if err == nil {
		var applied Result
		applied, err = c.applyStored(ctx, id, nil, ApplyOptions{Confirm: true, Wait: w.Wait, preface: preparation.Bytes()})
		result = result.then(applied)
	}

	l := w.Options.Ledger
	is := func(codes ...diag.Code) bool {
		return slices.ContainsFunc(codes, func(code diag.Code) bool { return errors.Is(err, code) })
	}
	switch {
	case result.Run.Claimed, ctx.Err() != nil, is(diag.ReservationConflict, diag.LedgerUnavailable, diag.IllegalTransition):
	case is(diag.NeedsApproval) && !is(diag.PolicyDenied): // by the plan's own gate, which an approval can still open
	case err == nil, is(diag.StaleSpec, diag.SurpriseWrite, diag.InvalidSpec, diag.PolicyDenied):
		result.Run = discard(ctx, l, result.Run, err)
	default:
		// Left planned, it would be taken again and again. Failed, it has its log, and can be retried.
		if job, claimErr := l.Claim(ctx, w.Options.Workspace, id); claimErr == nil {
			_, _ = job.Write(preparation.Bytes()) // the job has only just begun
			failed, _ := fail(ctx, l, job, err)
			result = result.then(failed)
		}
	}
	return &result, err
}

// admitted returns a run, with an error unless this worker may apply it.
func (w Worker) admitted(ctx context.Context, id lifecycle.ID) (lifecycle.Run, error) {
	if err := w.check(); err != nil {
		return lifecycle.Run{}, err
	}
	run, err := w.Options.Ledger.Run(ctx, id)
	if err != nil {
		return run, err
	}
	if run.Workspace != w.Options.Workspace.Name {
		return run, diag.Errorf(diag.RunNotFound, "run %s belongs to the workspace %s", id, run.Workspace)
	}
	return run, w.Options.Workspace.Gate(run).Err()
}

// Recover is [Runner.Recover] in a fresh clone of the default branch. Each job
// recovers what it can by itself, so this is for results that need a decision.
func (w Worker) Recover(ctx context.Context, options RecoverOptions) ([]*Result, error) {
	if err := w.check(); err != nil {
		return nil, err
	}
	c, err := w.prepare(ctx, cmp.Or(w.Options.Workspace.DefaultBranch, "main"), "", io.Discard)
	defer c.remove()
	if err != nil {
		return nil, err
	}
	return c.Recover(ctx, options)
}
