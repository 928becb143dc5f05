package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/filelock"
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
	if _, err := r.rules(); err != nil {
		return nil, err
	}
	journals, err := r.abandoned(true)
	var results []*Result
	for _, j := range journals {
		result, failure := r.recoverOne(ctx, j, options)
		if j.close(); failure != nil {
			err = errors.Join(err, failure)
		} else {
			results = append(results, result)
		}
	}
	return results, err
}

func (r *Runner) recoverOne(ctx context.Context, j *journal, options RecoverOptions) (*Result, error) {
	// A configuration that has been broken since must not hold up the result.
	if _, err := r.State(ctx); errors.Is(err, diag.EncryptedState) || errors.Is(err, diag.NotInitialized) {
		return nil, err
	}
	unlock, err := r.awaitEngine(ctx, j, options.Wait)
	if err != nil {
		return nil, err
	}
	defer unlock()
	j.engineEnded(nil, false)
	w, err := j.work()
	if err != nil {
		return nil, err
	}

	l := r.options.Ledger
	if _, err := l.ForceRelease(ctx, j.Spec.Workspace, j.Lease); err != nil && !errors.Is(err, diag.LeaseNotFound) {
		return nil, err
	}
	latest, err := r.commitOnce(ctx, w, options)
	if err != nil {
		return nil, err
	}

	result := &Result{Spec: j.Spec, Committed: true, Remaining: w.remaining(j.Spec.Changes)}
	complete := len(result.Remaining) == 0 && !w.untouched()
	// The ledger may be a new one, if the old was lost.
	if result.Run, err = l.Recover(ctx, lifecycle.ID(j.Spec.Run), complete); err != nil && !errors.Is(err, diag.RunNotFound) {
		return nil, err
	}
	if len(result.Remaining) > 0 {
		result.note(diag.Warningf(diag.ApplyIncomplete, "run %s had not finished; still to do: %s", j.Spec.Run, listed(result.Remaining)).WithFix("plan and apply again"))
	}
	r.reconcile(ctx, j.Spec.Workspace, latest, result)
	unlock()
	j.remove()
	return result, nil
}

// commitOnce does not repeat a commit, which could undo what has been applied since.
func (r *Runner) commitOnce(ctx context.Context, w work, options RecoverOptions) (*state.State, error) {
	if w.isCommitted() {
		return r.readState(ctx)
	}
	lease, err := r.acquire(ctx, w.Spec.Workspace, target.Reservation{Write: w.Spec.Write.Union(w.surprises())}, options.Wait)
	if err != nil {
		return nil, err
	}
	defer func() { _ = lease.Release(ctx) }() // otherwise it expires
	latest, err := r.commit(ctx, w, lease, options)
	if err != nil {
		return nil, errors.Join(err, w.advice())
	}
	w.markCommitted()
	return latest, nil
}

// awaitEngine takes the lock that the engine holds on its result while it runs.
// An engine that has not got that far yet can no longer start, since its plan is gone.
func (r *Runner) awaitEngine(ctx context.Context, j *journal, wait time.Duration) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, max(wait, r.lockTimeout()))
	defer cancel()
	for announced := false; ; announced = true {
		file, err := filelock.TryOpen(j.path(stateFile))
		if err == nil {
			_ = os.Remove(j.path(planFile))
			return func() { _ = file.Close() }, nil
		} else if !errors.Is(err, filelock.ErrHeld) {
			return nil, err
		}
		if !announced {
			r.progress(Waiting, "Waiting for the engine of run "+j.Spec.Run+", which is still applying")
		}
		select {
		case <-ctx.Done():
			return nil, diag.Errorf(diag.RecoveryNeeded, "the engine of run %s is still applying", j.Spec.Run).WithFix("let it finish, then run: tfclosure state recover")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (r *Runner) lockTimeout() time.Duration { return cmp.Or(r.options.LockTimeout, 5*time.Minute) }

// refuseUnrecovered refuses work that an uncommitted result touches, and warns of any other.
func (r *Runner) refuseUnrecovered(reservation target.Reservation, result *Result) error {
	journals, err := r.abandoned(false)
	for _, j := range journals {
		advice := j.advice()
		if _, overlaps := (target.Reservation{Write: j.Spec.Write}).Conflict(reservation); overlaps {
			err = errors.Join(err, advice)
		} else {
			advice.Severity = diag.Warning
			result.note(advice)
		}
	}
	return err
}
