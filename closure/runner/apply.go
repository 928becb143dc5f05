package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/state/store"
	"github.com/tfclosure/tfclosure/target"
)

// ApplyOptions say how far an apply may go. With the zero value it changes nothing.
type ApplyOptions struct {
	// Confirm allows the mutations. Without it, a plan that has any gives diag.NotConfirmed.
	Confirm bool
	// DryRun stops before anything is reserved or changed.
	DryRun bool
	// Wait is how long to queue behind a conflicting reservation.
	Wait time.Duration
}

// Apply plans a request and applies that plan. If another apply gets in between,
// it plans again. When ctx ends, the engine stops gracefully, and what it has
// done is committed before Apply returns.
func (r *Runner) Apply(ctx context.Context, request Request, options ApplyOptions) (*Result, error) {
	const maxAttempts = 5
	request.Save = options.Confirm && !options.DryRun
	a := application{Runner: r, options: options}
	defer a.release(ctx)
	for attempt := 1; ; attempt++ {
		a.result = &Result{}
		if err := r.planAsRun(ctx, request, lifecycle.Manual, a.result); err != nil {
			return a.result, err
		}
		if !request.Save {
			spec := closure.NewSpec(a.result.Scope, a.result.Plan, nil)
			spec.RefreshOnly = request.RefreshOnly
			_, err := a.admit(spec)
			return a.result, err
		}
		err := a.apply(ctx, a.result.Run.ID, nil)
		if a.result.Run.Claimed {
			return a.result, err
		}
		overtaken := errors.Is(err, diag.StaleSpec) || a.result.Run.CanceledBy != ""
		if err == nil || overtaken {
			a.discard(ctx, err)
		}
		if !overtaken || attempt == maxAttempts {
			return a.result, err
		}
		r.progress(Planning, "Another run got in between; planning again")
	}
}

// discard ends a run that Apply has made and has no use for.
func (a *application) discard(ctx context.Context, cause error) {
	reason := "there was nothing to apply"
	if cause != nil {
		reason = diag.From(cause)[0].Summary
	}
	if run, err := a.Runner.options.Ledger.Cancel(ctx, a.result.Run.ID, reason); err == nil {
		a.result.Run = run
	}
}

// ApplySpec applies exactly the plan that a spec describes. The error matches
// diag.StaleSpec if something that the plan read has changed since.
func (r *Runner) ApplySpec(ctx context.Context, spec *closure.Spec, options ApplyOptions) (*Result, error) {
	if spec == nil || spec.Run == "" {
		return &Result{}, diag.Errorf(diag.InvalidSpec, "the spec names no stored plan")
	}
	a := application{Runner: r, options: options, result: &Result{}}
	defer a.release(ctx)
	return a.result, a.apply(ctx, lifecycle.ID(spec.Run), spec)
}

// ApplyRun is [Runner.ApplySpec] for the plan that a run has stored.
func (r *Runner) ApplyRun(ctx context.Context, id lifecycle.ID, options ApplyOptions) (*Result, error) {
	a := application{Runner: r, options: options, result: &Result{}}
	defer a.release(ctx)
	return a.result, a.apply(ctx, id, nil)
}

// application is one apply in progress.
type application struct {
	*Runner
	options ApplyOptions
	result  *Result
	preface []byte // the start of the log, from before the claim

	lease    *ledger.Lease
	reserved target.Reservation
}

// admit runs the guard, and reports whether there is anything to do and leave to do it.
func (a *application) admit(spec *closure.Spec) (proceed bool, err error) {
	p := a.result.Plan
	drifted := slices.ContainsFunc(slices.Collect(p.Drift()), func(c plan.Change) bool { return spec.Covers(c.Address()) })
	switch err := spec.GuardPlan(p); {
	case err != nil:
		return false, err
	case p.IsNoOp() && (!spec.RefreshOnly || !drifted), a.options.DryRun:
		return false, nil
	case !a.options.Confirm:
		return false, diag.Errorf(diag.NotConfirmed, "the plan has changes, and they are not confirmed").
			WithFix("review them, and add --confirm-scope")
	}
	return true, nil
}

func (a *application) open(ctx context.Context, id lifecycle.ID, given *closure.Spec) (*savedPlan, error) {
	l := a.Runner.options.Ledger
	run, err := l.Run(ctx, id)
	if errors.Is(err, diag.RunNotFound) && given != nil {
		return nil, diag.Errorf(diag.PlanNotStored, "this ledger does not hold the spec's plan: %w", err).
			WithFix("apply where the plan was made, or share a PostgreSQL ledger").WithFix("plan again")
	} else if err != nil {
		return nil, err
	}
	if a.result.Run = run; run.Claimed {
		return nil, diag.Errorf(diag.StaleSpec, "the plan is stale: its apply has already been started, and run %s is %s", run.ID, run.Status).WithFix("plan again")
	}
	stored, err := l.StoredPlan(ctx, id)
	if err != nil {
		return nil, err
	}
	saved, err := decodeSavedPlan(stored)
	if err != nil {
		return nil, err
	}
	if given != nil && !sameSpec(given, saved.Spec) {
		return nil, diag.Errorf(diag.InvalidSpec, "the spec has been edited, and no longer describes its plan").WithFix("plan again")
	}
	a.result.Spec = saved.Spec
	if a.result.Plan == nil {
		a.result.Plan, err = plan.Parse(saved.PlanJSON)
	}
	return saved, err
}

func sameSpec(a, b *closure.Spec) bool {
	var x, y bytes.Buffer
	_, errA := a.WriteTo(&x)
	_, errB := b.WriteTo(&y)
	return errA == nil && errB == nil && bytes.Equal(x.Bytes(), y.Bytes())
}

func (a *application) apply(ctx context.Context, id lifecycle.ID, given *closure.Spec) error {
	w, err := a.rules()
	if err != nil {
		return err
	}
	saved, err := a.open(ctx, id, given)
	if err != nil {
		return err
	}
	if saved.Spec.Workspace != w.Name {
		return diag.Errorf(diag.StaleSpec, "the plan is for the workspace %s, and this is %s", saved.Spec.Workspace, w.Name).
			WithFix("select that workspace").WithFix("plan again")
	}
	tree, err := a.loadConfig(saved.Vars)
	if err != nil {
		return err
	}
	a.result.tree, a.result.Plan = tree, a.result.Plan.WithGraph(tree.Graph)
	version, err := a.checkSetting(ctx, saved, tree)
	if err = cmp.Or(a.checkBackend(tree), err); err != nil {
		return err
	}
	if proceed, err := a.admit(saved.Spec); !proceed {
		if a.result.Scope != nil { // it has only just been planned
			return err
		}
		latest, readErr := a.readState(ctx)
		if readErr != nil {
			return readErr
		}
		return cmp.Or(saved.Spec.CheckFresh(latest, saved.Salt), err)
	}
	// A canceled run goes on to the checks that say better what has overtaken it.
	if missing := w.Gate(a.result.Run); len(missing) > 0 && a.result.Run.Status != lifecycle.Canceled {
		return missing.Err()
	}
	if err := a.reserve(ctx, w.Name, saved); err != nil {
		return err
	}
	job, err := a.Runner.options.Ledger.Claim(ctx, w, id)
	if refusal, ok := errors.AsType[*lifecycle.TransitionError](err); ok {
		a.result.Run = refusal.Run
	}
	if err != nil {
		return err
	}
	a.result.Run = job.Run()
	_, _ = job.Write(a.preface) // the job has only just begun
	return a.execute(ctx, job, saved, version)
}

// reserve takes the lease, and checks under it that the plan is still fresh.
func (a *application) reserve(ctx context.Context, workspace string, saved *savedPlan) error {
	wanted := saved.Spec.Reservation
	// An earlier attempt's lease keeps its place in the queue.
	if a.lease == nil || !a.reserved.Write.Equal(wanted.Write) || !a.reserved.Read.Equal(wanted.Read) {
		a.release(ctx)
		if err := a.refuseUnrecovered(wanted, a.result); err != nil {
			return err
		}
		lease, err := a.acquire(ctx, workspace, wanted, a.options.Wait)
		if err != nil {
			return err
		}
		a.lease, a.reserved = lease, wanted
	}
	a.progress(Reserved, "Reserved the scope")
	// The holder that we have waited for may have died.
	if err := a.refuseUnrecovered(wanted, a.result); err != nil {
		return err
	}
	s, err := a.store()
	if err != nil {
		return err
	}
	// A plain apply that holds the lock may be changing what the plan read. A local update waits for it by itself.
	if remote, ok := s.(store.Backend); ok {
		if err := remote.AwaitUnlocked(ctx); err != nil {
			return err
		}
	}
	_, err = s.Update(ctx, func(latest *state.State) (*state.State, error) {
		return latest, saved.Spec.CheckFresh(latest, saved.Salt)
	})
	return err
}

func (r *Runner) acquire(ctx context.Context, workspace string, reservation target.Reservation, wait time.Duration) (*ledger.Lease, error) {
	return r.options.Ledger.Acquire(ctx, ledger.LeaseRequest{
		Workspace: workspace, Holder: r.options.Holder, Reservation: reservation, Wait: wait,
		OnWait: func(conflict *ledger.ConflictError) { r.progress(Waiting, "Waiting: "+diag.From(conflict)[0].Summary) },
	})
}

func (a *application) release(ctx context.Context) {
	if a.lease != nil {
		_ = a.lease.Release(ctx) // otherwise it expires
		a.lease = nil
		a.progress(Released, "Released the scope")
	}
}
