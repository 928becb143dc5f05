package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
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
	// Unattended is for Options.Rescue. If the interrupt has left an object half made, the result is committed
	// and stays unsettled: only a person can tell whether making that object again is harmless.
	Unattended bool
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
	journals, failures := r.journals.Take(r.awaitingRecovery(ctx, options))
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
		open := r.resuming(j.Spec, slices.Concat(j.VarsToResume(r.workspace), forWorkspace(r.options.Vars)), j.Env, workspace.Renewal{})
		result, err := within(ctx, r, open, func(ctx context.Context, run *run) (Result, error) { return run.recover(ctx, j, options) })
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		results = append(results, &result)
	}
	return results, failures
}

// awaitingRecovery waits for another process's recovery, such as that of Options.Rescue.
func (r *Runner) awaitingRecovery(ctx context.Context, options RecoverOptions) func(run string) bool {
	retry := patience.For(max(options.Wait, r.options.LockTimeout))
	return func(run string) bool {
		if r.journals.Workers != "" { // a worker has other work
			return false
		}
		retry.Announce(func() {
			if r.options.Progress != nil {
				r.options.Progress(Event{Waiting, "Waiting for another process, which is recovering run " + run})
			}
		})
		return retry.Wait(ctx)
	}
}

// isOurConcern rules out the journals of other workers, which may share a directory.
func isOurConcern(options Options, shelf journal.Shelf, j *journal.Journal) bool {
	return shelf.Workers == "" || j.Spec.Workspace == options.Workspace.Name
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
	if err := r.unseal(ctx, j); err != nil {
		return Result{}, errors.Join(err, j.Advice())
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
	if err := r.checkIsFor(ctx, j, work, options); err != nil {
		return Result{}, err
	}
	held, err := r.resume(ctx, j, work.Surprises(), options.Wait)
	if err != nil {
		return Result{}, errors.Join(err, j.Advice())
	}
	done, err := r.commitOnce(ctx, j, work, held, options)
	if err != nil {
		held.leaveUnsettled(ctx, err)
		return Result{}, errors.Join(err, j.Advice())
	}

	if options.Unattended && work.HasHalfMade() {
		held.leaveUnsettled(ctx, nil)
		return Result{}, diag.Errorf(diag.RecoveryNeeded, "run %s is committed, and has left objects half made", j.Spec.Run).
			WithFix("check them, then run: %s", remedy.Recover)
	}

	result := Result{Spec: j.Spec, Committed: true, Remaining: work.Remaining()}
	complete := len(result.Remaining) == 0 && !work.Untouched()
	result.Run, err = r.options.Ledger.Recover(ctx, lifecycle.ID(j.Spec.Run), complete)
	if errors.Is(err, diag.RunNotFound) { // the ledger may be a new one, if the old was lost
		err = nil
	}
	result = result.noting(remarksOnRecovery(j.Spec, result.Remaining, done)...)
	result = result.noting(r.reconcile(ctx, r.nameNow(j.Spec.Workspace), done.state)...)
	if err := errors.Join(err, held.release(ctx), r.releaseDead(ctx, j)); err != nil {
		return Result{}, err
	}
	unlock()
	orphans := j.GivenUp()
	if orphans == nil {
		j.Remove()
		return result, nil
	}
	givenUp, err := r.putAside(j, orphans, "the other side of the conflict in run "+j.Spec.Run)
	return result.noting(givenUp), err
}

func remarksOnRecovery(spec *closure.Spec, remaining []target.Object, done committed) (remarks diag.List) {
	if len(remaining) > 0 {
		remarks = append(remarks, diag.Warningf(diag.ApplyIncomplete, "run %s had not finished; still to do: %s", spec.Run, listed(remaining)).
			WithFix("plan and apply again"))
	}
	if len(done.doubtfulOutputs) > 0 { // the configuration may no longer be the run's
		remarks = append(remarks, staleOutputs(done.doubtfulOutputs, "another apply has overlapped with this one"))
	}
	if len(done.changedReads) > 0 {
		changed := readsHaveChanged(done.changedReads)
		changed.Severity = diag.Warning
		remarks = append(remarks, changed)
	}
	return remarks
}

// releaseDead ends the lease of a journal's process, under whichever name it has.
func (r *run) releaseDead(ctx context.Context, j *journal.Journal) error {
	for _, name := range slices.Compact([]string{j.Spec.Workspace, r.nameNow(j.Spec.Workspace)}) {
		if _, err := r.options.Ledger.ForceRelease(ctx, name, j.Lease); err != nil && !errors.Is(err, diag.LeaseNotFound) {
			return err
		}
	}
	return nil
}

// checkIsFor refuses a result that is for another state than the directory now has.
func (r *run) checkIsFor(ctx context.Context, j *journal.Journal, work journal.Work, options RecoverOptions) error {
	here := r.setup.Location
	latest, err := r.setup.ReadState(ctx)
	switch {
	case err != nil:
		return errors.Join(err, j.Advice())
	case !j.IsFor(here, work, latest):
		return j.Elsewhere(r.setup.Name)
	case j.IsCommitted():
		return nil
	}
	return j.CheckLineage(here, work, latest, options.OnConflict)
}

// resume takes over the lease and the lock that a journal's process had, with no gap.
func (r *run) resume(ctx context.Context, j *journal.Journal, surprises target.Set, wait time.Duration) (*hold, error) {
	w := wish{wait: wait, resumes: j}
	if !j.IsCommitted() {
		w.reservation = target.Reservation{Write: j.Spec.Write.Union(surprises)}
	}
	held, err := r.take(ctx, w)
	if err != nil {
		return nil, err
	}
	if err := held.keepFor(ctx, j, nil); err != nil {
		held.leaveUnsettled(ctx, err)
		return nil, err
	}
	return held, nil
}

// commitOnce does not repeat a commit, which could undo what has been applied since.
func (r *run) commitOnce(ctx context.Context, j *journal.Journal, work journal.Work, held *hold, options RecoverOptions) (committed, error) {
	if j.IsCommitted() { // its process may have ended before it had recomputed the outputs
		latest, err := held.read(ctx)
		return committed{state: latest, doubtfulOutputs: work.DoubtfulOutputs(latest)}, err
	}
	return r.commit(ctx, j, work, held, options)
}

// checkRecovered refuses work that an uncommitted result touches, and warns of any other.
func (r *run) checkRecovered(reservation target.Reservation) (diag.List, error) {
	journals, failures := r.journals.Uncommitted()
	var warnings diag.List
	for _, j := range journals {
		if !isOurConcern(r.options, r.journals, j) {
			continue
		}
		advice := j.Advice()
		if !j.MayBeFor(r.setup.Location, r.setup.Name) {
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
