package runner

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/state/store"
	"github.com/tfclosure/tfclosure/target"
)

// execute runs the engine's apply for a claimed run, and commits its result.
func (a *application) execute(ctx context.Context, job *ledger.Job, saved *savedPlan, version string) error {
	r, result, l := a.loggingTo(job), a.result, a.Runner.options.Ledger
	j, err := r.newJournal(saved, a.lease.ID())
	if err != nil {
		return fail(ctx, l, job, result, diag.Errorf(diag.Failed, "cannot prepare the apply, so nothing was changed: %w", err))
	}
	defer j.close()
	r.progress(Claimed, "Claimed run "+string(result.Run.ID))

	engineErr := r.runApply(ctx, j, saved, version, a.lease, result)
	r.progress(Applied, "The engine has ended")
	// From here on nothing stops for ctx: the result must reach the state.
	ctx = context.WithoutCancel(ctx)
	work, err := j.work()
	var latest *state.State
	if err == nil {
		latest, err = r.commit(ctx, work, a.lease, RecoverOptions{})
	}
	if err != nil {
		return fail(ctx, l, job, result, errors.Join(err, engineErr, r.keep(j)))
	}
	result.Committed = true
	j.markCommitted()
	r.progress(Committed, "Committed the result")

	if engineErr != nil {
		result.Remaining = work.remaining(saved.Spec.Changes)
		incomplete := diag.Errorf(diag.ApplyIncomplete, "the apply did not finish; what it completed is committed").WithFix("plan and apply again")
		if len(result.Remaining) > 0 {
			incomplete.Detail = "Still to do: " + listed(result.Remaining)
		}
		err = fail(ctx, l, job, result, errors.Join(engineErr, incomplete))
	} else if run, recordErr := job.Applied(ctx); recordErr != nil {
		result.note(diag.Warningf(diag.LedgerUnavailable, "the result is committed, but the ledger does not know: %s", diag.From(recordErr)[0].Summary).
			WithFix("run: tfclosure state recover"))
		return nil
	} else {
		result.Run = run
	}
	r.reconcile(ctx, saved.Spec.Workspace, latest, result)
	r.progress(Recorded, "Recorded run "+string(result.Run.ID))
	j.remove()
	if err == nil && !saved.Spec.Covers(target.Address{}) {
		result.note(diag.Notef(diag.FullPlanAdvised, "this apply was targeted, so other changes may be pending").WithFix("follow it with a full plan: tfclosure plan"))
	}
	return err
}

// keep says where an uncommitted result is. If it is only in memory, it waits for room on the disk.
func (r *Runner) keep(j *journal) error {
	err := j.keepDumped()
	if err != nil {
		r.progress(Waiting, "The result cannot be written to "+j.dir+". Make room there, and do not end this process")
	}
	for giveUp := time.Now().Add(max(r.lockTimeout(), time.Hour)); err != nil; err = j.keepDumped() {
		if time.Now().After(giveUp) {
			return diag.Errorf(diag.RecoveryNeeded, "the result of run %s could be written nowhere: %w", j.Spec.Run, err).
				WithFix("import what its log says was created")
		}
		time.Sleep(200 * time.Millisecond)
	}
	return j.advice()
}

// runApply applies from the real root module, so that files land where providers mean them to.
func (r *Runner) runApply(ctx context.Context, j *journal, saved *savedPlan, version string, lease *ledger.Lease, result *Result) error {
	args, err := r.variableArguments(saved, version, j.dir)
	if err != nil {
		return err
	}
	// The local backend makes a directory for the workspace, even with -state.
	for _, dir := range []string{r.path(workspacesDir), r.path(workspacesDir, r.workspace)} {
		if _, err := os.Stat(dir); err != nil {
			defer os.Remove(dir) // only if it is empty
		}
	}
	ctx, stop := until(ctx, lease.Lost(), errors.New("the reservation was lost"))
	defer stop()
	r.progress(Applying, "Applying")
	args = slices.Concat([]string{"apply", "-json", "-state=" + j.path(stateFile), "-backup=-"}, r.parallelism, args, []string{j.path(planFile)})
	hide := r.newRedactor(saved.Vars, result)
	e := r.engine.In(r.engine.Dir, slices.Concat(saved.Env, r.privateEnv(j.dir))...)
	outcome, err := e.Stream(ctx, func(line string) { r.log(hide.text(line)) }, args...)
	j.engineEnded(outcome.State, err == nil)
	result.note(hide.list(inUsersFiles(outcome.Diagnostics, saved.Dirs))...)
	return hide.list(inUsersFiles(diag.From(err), saved.Dirs)).Err()
}

// work is what an engine has done to a slice.
type work struct {
	*journal
	base, refreshed, result *state.State
}

// remaining returns the planned changes that the result does not show.
func (w work) remaining(planned plan.Summary) (left []target.Object) {
	kinds := map[target.Object]state.ChangeKind{}
	for _, change := range state.Diff(w.refreshed, w.result) {
		kinds[change.Object] = change.Kind
	}
	unsettled := map[target.Address]bool{}
	for object := range w.result.Objects(target.Address{}) {
		if id := object.ID(); object.Tainted() || id.Deposed != "" && kinds[id] == state.Added {
			unsettled[id.Address] = true
		}
	}
	untouched := w.untouched()
	for _, entry := range slices.Concat(planned.Changes, planned.Other) {
		kind := kinds[entry.Object()]
		if untouched || entry.Action.Mutates() && (kind == "" || kind == state.Rewritten || entry.Action.Replaces() && kind == state.Removed || entry.Deposed == "" && unsettled[entry.Address]) {
			left = append(left, entry.Object())
		}
	}
	return left
}

// commit merges the work into the latest state, behind the guard and under a lease that is still held.
func (r *Runner) commit(ctx context.Context, w work, lease *ledger.Lease, options RecoverOptions) (*state.State, error) {
	surprises := w.surprises()
	if surprises.Len() > 0 && !options.AcceptSurprises {
		return nil, diag.Errorf(diag.SurpriseWrite, "the engine has changed what is outside the write set: %s", listed(slices.Collect(surprises.All()))).
			WithFix("check those objects, then reserve and commit them too: tfclosure state recover --confirm-scope")
	}
	s, err := r.store()
	if err != nil {
		return nil, err
	}
	patch := state.Patch{Base: w.base, Result: w.result, OnConflict: options.OnConflict, Covers: func(address target.Address) bool {
		return w.Spec.Covers(address) || surprises.Contains(address)
	}}
	return r.update(ctx, s, w.Spec.Workspace, func(latest *state.State) (*state.State, error) {
		r.progress(Merging, "Merging into the latest state")
		merged, err := latest.Merge(patch)
		if conflict, ok := errors.AsType[*state.ConflictError](err); ok {
			return nil, diag.Errorf(diag.StateConflict, "%w", conflict).
				WithFix("decide which side is right: tfclosure state recover --keep result, or --keep latest")
		} else if err != nil {
			return nil, err
		}
		return merged, lease.Check(ctx)
	})
}

// update writes to the state. Writers to a remote backend take turns, which
// spares retries, and protects a backend that has no lock.
func (r *Runner) update(ctx context.Context, s store.Store, workspace string, change func(*state.State) (*state.State, error)) (*state.State, error) {
	if _, remote := s.(store.Backend); remote {
		turn, err := r.options.Ledger.Acquire(ctx, ledger.LeaseRequest{
			Workspace: workspace + " (commits)", Holder: r.options.Holder, Wait: r.lockTimeout() + time.Minute,
			Reservation: target.Reservation{Write: target.NewSet(target.Address{})},
		})
		if err != nil {
			return nil, err
		}
		defer func() { _ = turn.Release(ctx) }() // otherwise it expires
	}
	return s.Update(ctx, change)
}

// untouched reports that the engine never wrote, so the result is not even refreshed.
func (w work) untouched() bool {
	return w.base.Serial() == w.result.Serial() && len(state.Diff(w.base, w.result)) == 0
}

func (w work) surprises() target.Set {
	if w.untouched() {
		return target.Set{}
	}
	return w.Spec.Surprises(w.refreshed, w.result)
}

func (r *Runner) reconcile(ctx context.Context, workspace string, latest *state.State, result *Result) {
	inventory := ledger.Inventory{Lineage: latest.Lineage(), Serial: latest.Serial(), Addresses: latest.Inventory()}
	if err := r.options.Ledger.Reconcile(ctx, workspace, inventory); err != nil {
		result.note(diag.Warningf(diag.LedgerUnavailable, "the inventory is not up to date: %s", diag.From(err)[0].Summary).WithFix("run: tfclosure state list"))
	}
}
