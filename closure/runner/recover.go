package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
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
	// Discard gives up the result of this run instead, and touches no other. The state stays as it is,
	// and the result's files move to .tfclosure/discarded. It is for a result that cannot be committed.
	Discard lifecycle.ID
}

// Recover commits the results of applies that were cut off in this directory. It can be
// repeated. It returns a result for each one that it has settled, and an error for each
// other one. That matches diag.WrongState if the directory now has another state.
func (r *Runner) Recover(ctx context.Context, options RecoverOptions) ([]*Result, error) {
	if r.options.Ledger == nil {
		return nil, errNoLedger()
	}
	if options.Discard != "" {
		return r.discard(ctx, options)
	}
	here, err := r.workspace.Locate()
	if err != nil {
		return nil, err
	}
	journals, failures := r.journals.Take()
	var results []*Result
	for _, j := range journals {
		defer j.Close()
		if !isOurConcern(r.options, r.journals, j) {
			continue
		}
		if !j.MayBeFor(here, r.workspace.Name) {
			failures = errors.Join(failures, j.Elsewhere(r.workspace.Name))
			continue
		}
		// The caller's variables win, since a backend's credentials may have been renewed.
		open := r.resuming(j.Spec, slices.Concat(j.VarsToResume(r.workspace), forWorkspace(r.options.Vars)), j.Env)
		result, err := within(ctx, r, open, func(ctx context.Context, run *run) (Result, error) { return run.recover(ctx, j, options) })
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		results = append(results, &result)
	}
	return results, failures
}

// isOurConcern rules out the journals of other workers, which may share a directory.
func isOurConcern(options Options, shelf journal.Shelf, j *journal.Journal) bool {
	return shelf.Home == "" || j.Spec.Workspace == options.Workspace.Name
}

func (r *run) awaitEngine(ctx context.Context, j *journal.Journal, wait time.Duration) (unlock func(), err error) {
	ctx, stop := context.WithTimeout(ctx, max(wait, r.setup.LockTimeout))
	defer stop()
	return j.AwaitEngine(ctx, func() { r.report.step(Waiting, "Waiting for the engine in "+j.Dir()+", which is still applying") })
}

func (r *run) recover(ctx context.Context, j *journal.Journal, options RecoverOptions) (Result, error) {
	// A configuration that has been broken since must not hold up the result.
	if tree, err := r.setup.Config(); err == nil {
		if err := r.setup.CheckBackend(ctx, tree); errors.Is(err, diag.EncryptedState) || errors.Is(err, diag.NotInitialized) {
			return Result{}, errors.Join(err, j.Advice())
		}
	}
	if j.Seal != nil {
		key, err := planner.Unwrap(ctx, r.setup, j.Seal.WrappedKey)
		if err != nil {
			return Result{}, errors.Join(err, j.Advice())
		}
		j.Unlock(key)
	}
	unlock, err := r.awaitEngine(ctx, j, options.Wait)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	work, err := j.Work()
	if err != nil && options.OnConflict == state.KeepLatest { // there is no other side to keep
		unlock()
		return r.setAside(ctx, j)
	}
	if err != nil {
		return Result{}, err
	}
	done, err := r.commitOnce(ctx, j, work, options)
	if err != nil {
		return Result{}, err
	}

	result := Result{Spec: j.Spec, Committed: true, Remaining: work.Remaining()}
	complete := len(result.Remaining) == 0 && !work.Untouched()
	result.Run, err = r.options.Ledger.Recover(ctx, lifecycle.ID(j.Spec.Run), complete)
	if err != nil && !errors.Is(err, diag.RunNotFound) { // the ledger may be a new one, if the old was lost
		return Result{}, err
	}
	if len(result.Remaining) > 0 {
		result = result.noting(diag.Warningf(diag.ApplyIncomplete, "run %s had not finished; still to do: %s", j.Spec.Run, listed(result.Remaining)).
			WithFix("plan and apply again"))
	}
	if len(done.doubtfulOutputs) > 0 { // the configuration may no longer be the run's
		result = result.noting(staleOutputs(done.doubtfulOutputs, "another apply has overlapped with this one"))
	}
	result = result.noting(r.reconcile(ctx, r.nameNow(j.Spec.Workspace), done.state)...)
	unlock()
	j.Remove()
	return result, nil
}

// releaseDead ends the lease of a journal's process.
func (r *run) releaseDead(ctx context.Context, j *journal.Journal) error {
	for _, name := range slices.Compact([]string{j.Spec.Workspace, r.nameNow(j.Spec.Workspace)}) {
		if _, err := r.options.Ledger.ForceRelease(ctx, name, j.Lease); err != nil && !errors.Is(err, diag.LeaseNotFound) {
			return err
		}
	}
	return nil
}

// commitOnce does not repeat a commit, which could undo what has been applied since.
func (r *run) commitOnce(ctx context.Context, j *journal.Journal, work journal.Work, options RecoverOptions) (committed, error) {
	here, err := r.setup.Location()
	if err != nil {
		return committed{}, err
	}
	latest, err := r.setup.ReadState(ctx)
	if err != nil {
		return committed{}, errors.Join(err, j.Advice())
	}
	if !j.IsFor(here, work, latest) {
		return committed{}, j.Elsewhere(r.setup.Name)
	}
	if err := r.releaseDead(ctx, j); err != nil {
		return committed{}, errors.Join(err, j.Advice())
	}
	if j.IsCommitted() { // its process may have ended before it had recomputed the outputs
		return committed{state: latest, doubtfulOutputs: work.DoubtfulOutputs(latest)}, nil
	}
	if err := j.CheckLineage(here, work, latest, options.OnConflict); err != nil {
		return committed{}, err
	}
	reservation := target.Reservation{Write: j.Spec.Write.Union(work.Surprises())}
	lease, err := r.acquire(ctx, r.nameNow(j.Spec.Workspace), reservation, options.Wait)
	if err != nil {
		return committed{}, errors.Join(err, j.Advice())
	}
	defer func() { _ = lease.Release(ctx) }() // otherwise it expires
	done, err := r.commit(ctx, work, lease, options)
	if err != nil {
		return committed{}, errors.Join(err, j.Advice())
	}
	j.MarkCommitted()
	return done, nil
}

// checkRecovered refuses work that an uncommitted result touches, and warns of any other.
func (r *run) checkRecovered(reservation target.Reservation) (diag.List, error) {
	here, err := r.setup.Location()
	if err != nil {
		return nil, err
	}
	journals, failures := r.journals.Uncommitted()
	var warnings diag.List
	for _, j := range journals {
		if !isOurConcern(r.options, r.journals, j) {
			continue
		}
		advice := j.Advice()
		if !j.MayBeFor(here, r.setup.Name) {
			advice = j.Elsewhere(r.setup.Name)
		} else if _, overlaps := (target.Reservation{Write: j.Spec.Write}).Conflict(reservation); overlaps {
			failures = errors.Join(failures, advice)
			continue
		}
		advice.Severity = diag.Warning
		warnings = append(warnings, advice)
	}
	return warnings, failures
}
