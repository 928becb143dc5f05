package runner

import (
	"context"
	"errors"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/scrub"
	"github.com/tfclosure/tfclosure/target"
)

// execute runs the engine's apply for a claimed run, and commits its result.
func (a *application) execute(ctx context.Context, job *ledger.Job, saved *journal.Saved, engineVersion string, hide redactor) (Result, error) {
	report := a.reportingTo(job)
	j, err := a.journals.Begin(a.setup, saved, a.lease.ID())
	if err != nil {
		return a.fail(ctx, job, diag.Errorf(diag.Failed, "cannot prepare the apply, so nothing was changed: %w", err))
	}
	defer j.Close()
	report.step(Claimed, "Claimed run "+saved.Spec.Run)

	whileReserved, stop := until(ctx, a.lease.Lost(), errors.New("the reservation was lost"))
	report.step(Applying, "Applying")
	warnings, engineErr := j.Apply(whileReserved, a.setup, saved, engineVersion, func(line string) { report.Log(hide.text(line)) })
	stop()
	if engineErr != nil || len(warnings) > 0 {
		hide.applied = scrub.New(j.Secrets())
	}
	engineErr = hide.err(engineErr)
	result := Result{}.noting(hide.list(warnings)...)
	report.step(Applied, "The engine has ended")

	// From here on nothing stops for ctx: the result must reach the state.
	interruptible := ctx
	ctx = context.WithoutCancel(ctx)
	work, err := j.Work()
	var done committed
	if err == nil {
		done, err = a.commit(ctx, work, a.lease, RecoverOptions{})
	}
	if err != nil {
		failed, err := a.fail(ctx, job, errors.Join(hide.err(err), engineErr, a.keep(j)))
		return result.then(failed), err
	}
	j.MarkCommitted()
	result.Committed = true
	report.step(Committed, "Committed the result")
	result = result.noting(a.recompute(interruptible, a.nameNow(saved.Spec.Workspace), done.doubtfulOutputs)...)

	var ended Result
	if engineErr == nil {
		result.Applied = withoutOutputs(work.Result, done.doubtfulOutputs)
		ended.Run, err = job.Applied(ctx)
		if err != nil {
			return result.noting(unrecorded(err)), nil
		}
	} else {
		result.Remaining = work.Remaining()
		ended, err = a.fail(ctx, job, errors.Join(engineErr, incomplete(result.Remaining)))
	}
	result = result.then(ended).noting(a.reconcile(ctx, a.nameNow(saved.Spec.Workspace), done.state)...)
	report.step(Recorded, "Recorded run "+saved.Spec.Run)
	j.Remove()
	if err == nil && !saved.Spec.Covers(target.Address{}) {
		result = result.noting(diag.Notef(diag.FullPlanAdvised, "this apply was targeted, so other changes may be pending").
			WithFix("follow it with a full plan: Request.All"))
	}
	return result, err
}

func unrecorded(cause error) diag.Diagnostic {
	return diag.Warningf(diag.LedgerUnavailable, "the result is committed, but the ledger does not know: %s", diag.From(cause)[0].Summary).
		WithFix("call Runner.Recover")
}

func incomplete(remaining []target.Object) diag.Diagnostic {
	d := diag.Errorf(diag.ApplyIncomplete, "the apply did not finish; what it completed is committed").WithFix("plan and apply again")
	if len(remaining) > 0 {
		d.Detail = "Still to do: " + listed(remaining)
	}
	return d
}

// keep says where an uncommitted result is. If it is only in memory, it waits for room on the disk.
func (r *run) keep(j *journal.Journal) error {
	err := j.KeepResult()
	if err != nil {
		r.report.step(Waiting, "The result cannot be written to "+j.Dir()+". Make room there, and do not end this process")
	}
	giveUp := time.Now().Add(max(r.setup.LockTimeout, time.Hour))
	for err != nil {
		if time.Now().After(giveUp) {
			return diag.Errorf(diag.RecoveryNeeded, "the result of run %s could be written nowhere: %w", j.Spec.Run, err).
				WithFix("import what its log says was created")
		}
		time.Sleep(200 * time.Millisecond)
		err = j.KeepResult()
	}
	return j.Advice()
}
