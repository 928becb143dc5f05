package runner

import (
	"context"
	"errors"
	"time"

	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// RecoverOptions settle what [Runner.Recover] does not decide by itself.
type RecoverOptions struct {
	// OnConflict chooses a side for objects that someone else has changed meanwhile.
	OnConflict state.Resolution
	// AcceptSurprises also reserves and commits what the engine changed outside the write set.
	AcceptSurprises bool
	// Wait is how long to wait for a conflicting reservation, and for an engine
	// that has outlived its process. For the engine, zero is the lock timeout.
	Wait time.Duration
}

// Recover commits the results of applies that were cut off in this directory
// and workspace. It can be repeated. It returns a result for each one that it has committed.
func (r *Runner) Recover(ctx context.Context, options RecoverOptions) ([]*Result, error) {
	return within(ctx, r, nil, func(ctx context.Context, run *run) ([]*Result, error) {
		if _, err := run.rules(); err != nil {
			return nil, err
		}
		journals, failures := r.journals.Take()
		var results []*Result
		for _, j := range journals {
			if run.owns(j) {
				result, err := run.recover(ctx, j, options)
				failures = errors.Join(failures, err)
				if err == nil {
					results = append(results, &result)
				}
			}
			j.Close()
		}
		return results, failures
	})
}

// owns reports whether a journal is of this workspace. Workers of several workspaces may share a directory.
func (r *run) owns(j *journal.Journal) bool {
	return j.Workspace == r.setup.Name && (r.journals.Home == "" || j.Spec.Workspace == r.options.Workspace.Name)
}

func (r *run) recover(ctx context.Context, j *journal.Journal, options RecoverOptions) (Result, error) {
	// A configuration that has been broken since must not hold up the result.
	if _, err := r.setup.Inputs(ctx); errors.Is(err, diag.EncryptedState) || errors.Is(err, diag.NotInitialized) {
		return Result{}, err
	}
	patience, stop := context.WithTimeout(ctx, max(options.Wait, r.setup.LockTimeout()))
	defer stop()
	unlock, err := j.AwaitEngine(patience, func() {
		r.report.step(Waiting, "Waiting for the engine of run "+j.Spec.Run+", which is still applying")
	})
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	work, err := j.Work()
	if err != nil {
		return Result{}, err
	}

	l := r.options.Ledger
	if _, err := l.ForceRelease(ctx, j.Spec.Workspace, j.Lease); err != nil && !errors.Is(err, diag.LeaseNotFound) {
		return Result{}, err
	}
	latest, err := r.commitOnce(ctx, j, work, options)
	if err != nil {
		return Result{}, err
	}

	result := Result{Spec: j.Spec, Committed: true, Remaining: work.Remaining()}
	complete := len(result.Remaining) == 0 && !work.Untouched()
	result.Run, err = l.Recover(ctx, lifecycle.ID(j.Spec.Run), complete)
	if err != nil && !errors.Is(err, diag.RunNotFound) { // the ledger may be a new one, if the old was lost
		return Result{}, err
	}
	if len(result.Remaining) > 0 {
		result = result.noting(diag.Warningf(diag.ApplyIncomplete, "run %s had not finished; still to do: %s", j.Spec.Run, listed(result.Remaining)).
			WithFix("plan and apply again"))
	}
	result = result.noting(r.reconcile(ctx, j.Spec.Workspace, latest)...)
	unlock()
	j.Remove()
	return result, nil
}

// commitOnce does not repeat a commit, which could undo what has been applied since.
func (r *run) commitOnce(ctx context.Context, j *journal.Journal, work journal.Work, options RecoverOptions) (*state.State, error) {
	if j.IsCommitted() {
		return r.setup.ReadState(ctx)
	}
	lease, err := r.acquire(ctx, j.Spec.Workspace, target.Reservation{Write: j.Spec.Write.Union(work.Surprises())}, options.Wait)
	if err != nil {
		return nil, err
	}
	defer func() { _ = lease.Release(ctx) }() // otherwise it expires
	latest, err := r.commit(ctx, work, lease, options)
	if err != nil {
		return nil, errors.Join(err, j.Advice())
	}
	j.MarkCommitted()
	return latest, nil
}

// checkRecovered refuses work that an uncommitted result touches, and warns of any other.
func (r *run) checkRecovered(reservation target.Reservation) (diag.List, error) {
	journals, failures := r.journals.Uncommitted()
	var warnings diag.List
	for _, j := range journals {
		if !r.owns(j) {
			continue
		}
		advice := j.Advice()
		if _, overlaps := (target.Reservation{Write: j.Spec.Write}).Conflict(reservation); overlaps {
			failures = errors.Join(failures, advice)
			continue
		}
		advice.Severity = diag.Warning
		warnings = append(warnings, advice)
	}
	return warnings, failures
}
