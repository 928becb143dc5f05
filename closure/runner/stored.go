package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// candidate is a saved plan that may be applied.
type candidate struct {
	run   lifecycle.Run
	saved *journal.Saved
	plan  *plan.Plan
	// justPlanned says that this run has made the plan.
	justPlanned bool
	// shown is then the result of planning.
	shown Result
}

// applyStored applies a plan from the ledger. If a spec is given, it must be that plan's.
func (r *Runner) applyStored(ctx context.Context, id lifecycle.ID, given *closure.Spec, options ApplyOptions) (Result, error) {
	if r.options.Ledger == nil {
		return Result{}, errNoLedger()
	}
	c, err := r.openStored(ctx, id, given)
	if err != nil {
		return Result{Run: c.run}, err
	}
	result, err := within(ctx, r, r.renewing(c.saved, options.Vars), func(ctx context.Context, run *run) (Result, error) {
		a := &application{run: run, order: options}
		defer a.release(ctx)
		applied, err := a.apply(ctx, c)
		if err == nil {
			run.tellOutputs(ctx)
		}
		return Result{Diagnostics: run.setup.Warnings}.then(applied), err
	})
	return Result{Run: c.run, Spec: c.saved.Spec, Plan: c.plan}.then(result), err
}

func (r *Runner) openStored(ctx context.Context, id lifecycle.ID, given *closure.Spec) (candidate, error) {
	run, err := r.options.Ledger.Run(ctx, id)
	if errors.Is(err, diag.RunNotFound) && given != nil {
		return candidate{}, diag.Errorf(diag.PlanNotStored, "this ledger does not hold the spec's plan: %w", err).
			WithFix("apply where the plan was made, or share a PostgreSQL ledger").WithFix("plan again")
	}
	if err != nil {
		return candidate{}, err
	}
	c := candidate{run: run}
	if run.Claimed {
		return c, diag.Errorf(diag.StaleSpec, "the plan is stale: its apply has already been started, and run %s is %s", run.ID, run.Status).WithFix("plan again")
	}
	if run.Status == lifecycle.Canceled {
		refusal := diag.Errorf(diag.IllegalTransition, "run %s is canceled: %s", run.ID, run.Reason)
		refusal.Cause = diag.StaleSpec
		if run.CanceledBy != "" {
			refusal.Code, refusal.Cause = diag.StaleSpec, diag.IllegalTransition
		}
		return c, refusal.WithFix("plan again")
	}
	b, err := r.Bundle(ctx, id)
	if err != nil {
		return c, err
	}
	if given != nil && !sameSpec(given, b.saved.Spec) {
		return c, diag.Errorf(diag.InvalidSpec, "the spec has been edited, and no longer describes its plan").WithFix("plan again")
	}
	return candidate{run: run, saved: b.saved, plan: b.plan}, nil
}

func sameSpec(a, b *closure.Spec) bool {
	var x, y bytes.Buffer
	_, errA := a.WriteTo(&x)
	_, errB := b.WriteTo(&y)
	return errA == nil && errB == nil && bytes.Equal(x.Bytes(), y.Bytes())
}

// checkSetting refuses a plan that was made for another state, engine or configuration.
// It reports whether a file has changed, though not the values that the plan takes from it.
func (r *run) checkSetting(ctx context.Context, c candidate) (filesDiffer bool, err error) {
	if c.justPlanned {
		return false, nil
	}
	tree, err := r.setup.Config()
	if err := cmp.Or(c.saved.CheckState(r.setup.Location, r.rules.Name), err); err != nil {
		return false, err
	}
	if err := cmp.Or(r.setup.CheckBackend(ctx, tree), r.setup.Engine.NotFound); err != nil {
		return false, err
	}
	if err := r.checkExecutesHere(ctx, c.saved.Spec); err != nil {
		return false, err
	}
	filesDiffer, err = c.saved.CheckSetting(r.setup)
	if err != nil { // another state usually has another configuration too, which is then beside the point
		if err := r.checkFresh(ctx, c); errors.Is(err, diag.WrongState) {
			return false, err
		}
	}
	return filesDiffer, err
}

// checkFresh refuses a plan whose objects have changed, without reserving them.
func (r *run) checkFresh(ctx context.Context, c candidate) error {
	if c.justPlanned {
		return nil
	}
	latest, err := r.setup.ReadState(ctx)
	if err != nil {
		return err
	}
	return c.saved.Spec.CheckFresh(latest, c.saved.Salt)
}
