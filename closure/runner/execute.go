package runner

import (
	"context"
	"errors"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/internal/text/scrub"
	"github.com/tfclosure/tfclosure/target"
)

// execute runs the engine's apply for a claimed run, and commits its result.
func (a *application) execute(ctx context.Context, job *ledger.Job, saved *journal.Saved, hide redactor) (Result, error) {
	report := a.reportingTo(job)
	j, err := a.begin(ctx, saved)
	if err != nil {
		return a.fail(ctx, job, diag.Errorf(diag.Failed, "cannot prepare the apply, so nothing was changed: %w", err))
	}
	defer j.Close()
	held := a.hold
	a.hold = nil // from here on, only a settled journal ends it
	report.step(Claimed, "Claimed run "+saved.Spec.Run)

	whileHeld, stop := held.context(ctx)
	report.applying(saved.Spec)
	stopSaving := a.saveProgress(ctx, j, held)
	warnings, engineErr := j.Apply(whileHeld, a.setup, saved, func(line string) { report.Log(hide.text(line)) })
	stop()
	ownWrites := stopSaving()
	if engineErr != nil || len(warnings) > 0 {
		hide.applied = scrub.New(j.Secrets())
	}
	engineErr = hide.err(engineErr)
	result := Result{}.noting(hide.list(warnings)...)
	report.step(Applied, "The engine has ended")

	work, err := j.Work()
	work.OwnWrites = ownWrites
	var done committed
	if err == nil {
		done, err = a.commit(ctx, j, work, held, RecoverOptions{})
	}
	if err != nil {
		kept := a.keep(j)
		held.leaveUnsettled(ctx, err)
		failed, err := a.fail(ctx, job, errors.Join(hide.err(err), engineErr, kept))
		return result.then(failed), err
	}
	report.step(Committed, "Committed the result")
	result = result.noting(a.recompute(ctx, held, done.doubtfulOutputs)...)

	ended, err := a.conclude(ctx, job, work, done, engineErr)
	result = result.then(ended)
	report.step(Recorded, "Recorded run "+saved.Spec.Run)
	releaseErr := held.release(ctx)
	if isRecorded := ended.Run.ID != ""; isRecorded && releaseErr == nil {
		j.Remove()
	}
	report.step(Released, "Released the scope")
	if releaseErr != nil {
		result = result.noting(unrecorded(releaseErr))
	}
	return result, err
}

// begin makes the journal, and from then on keeps everyone else off the objects until that is settled.
func (a *application) begin(ctx context.Context, saved *journal.Saved) (*journal.Journal, error) {
	j, err := a.journals.Begin(a.setup, saved, a.hold.lease.ID(), a.hold.lock.Ticket())
	if err != nil {
		return nil, err
	}
	if err := a.hold.keepFor(ctx, j, a.options.Rescue); err != nil {
		j.Remove()
		j.Close()
		return nil, err
	}
	return j, nil
}

// conclude tells the ledger how an apply has ended whose result is in the state. If it cannot, the result has no Run.
func (a *application) conclude(ctx context.Context, job *ledger.Job, work journal.Work, done committed, engineErr error) (Result, error) {
	ctx = context.WithoutCancel(ctx)
	var ended Result
	var failure, unreachable error
	var remaining []target.Object
	if engineErr != nil {
		remaining = work.Remaining()
		failure = errors.Join(engineErr, incomplete(remaining))
	}
	if len(done.changedReads) > 0 {
		failure = errors.Join(failure, readsHaveChanged(done.changedReads))
	}
	if failure == nil {
		ended.Run, unreachable = job.Applied(ctx)
		ended.Applied = withoutOutputs(work.Result, done.doubtfulOutputs)
	} else {
		ended, _ = a.fail(ctx, job, failure)
	}
	ended.Committed, ended.Remaining = true, remaining
	if unreachable != nil {
		return ended.noting(unrecorded(unreachable)), nil
	}
	if ended.Run.ID != "" {
		ended = ended.noting(a.reconcile(ctx, a.nameNow(work.Spec.Workspace), done.state)...)
	}
	return ended, failure
}

func unrecorded(cause error) diag.Diagnostic {
	first := diag.From(cause)[0]
	return diag.Warningf(first.Code, "the result is committed, but the run could not be closed: %s", first.Summary).
		WithFix("run: %s", remedy.Recover)
}

func incomplete(remaining []target.Object) diag.Diagnostic {
	d := diag.Errorf(diag.ApplyIncomplete, "the apply did not finish; what it completed is committed").WithFix("plan and apply again")
	if len(remaining) > 0 {
		d.Detail = "Still to do: " + listed(remaining)
	}
	return d
}

// keep says where an uncommitted result is.
func (r *run) keep(j *journal.Journal) error {
	if err := r.awaitRoom(j.Spec.Run, j.Dir(), j.KeepResult); err != nil {
		return err
	}
	return j.Advice()
}

// awaitRoom tries to write a result that is only in memory, until there is room on the disk.
func (r *run) awaitRoom(id, dir string, write func() error) error {
	err := write()
	if err != nil {
		r.report.step(Waiting, "The result cannot be written to "+dir+". Make room there, and do not end this process")
	}
	for retry := patience.For(max(r.setup.LockTimeout, time.Hour)); err != nil; err = write() {
		if !retry.Wait(context.Background()) {
			return diag.Errorf(diag.RecoveryNeeded, "the result of run %s could be written nowhere: %w", id, err).
				WithFix("import what its log says was created")
		}
	}
	return nil
}
