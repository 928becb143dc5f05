package runner

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Inventory returns the managed instances in the latest state, and reconciles
// the ledger's copy if there is a ledger.
func (r *Runner) Inventory(ctx context.Context) ([]target.Address, error) {
	latest, err := r.State(ctx)
	if err != nil {
		return nil, err
	}
	addresses := latest.Inventory()
	if r.options.Ledger == nil {
		return addresses, nil
	}
	w, err := r.rules()
	if err != nil {
		return nil, err
	}
	return addresses, r.options.Ledger.Reconcile(ctx, w.Name, ledger.Inventory{Lineage: latest.Lineage(), Serial: latest.Serial(), Addresses: addresses})
}

// MoveOptions adjust [Runner.Move].
type MoveOptions struct {
	// Wait is how long to queue behind a conflicting reservation.
	Wait time.Duration
}

// Move renames objects in the state, as state.State.Move does, under a
// reservation of both ends. It is recorded, and cancels the plans that it spoils.
func (r *Runner) Move(ctx context.Context, from, to target.Address, options MoveOptions) (ledger.Operation, error) {
	operation := ledger.Operation{Kind: ledger.Move, Actor: r.options.Holder, From: from, To: to}
	reservation := target.Reservation{Write: target.NewSet(from, to)}
	w, err := r.rules()
	if err == nil {
		_, err = r.State(ctx)
	}
	if err == nil {
		err = r.refuseUnrecovered(reservation, &Result{})
	}
	if err != nil {
		return operation, err
	}
	s, err := r.store()
	if err != nil {
		return operation, err
	}
	lease, err := r.acquire(ctx, w.Name, reservation, options.Wait)
	if err != nil {
		return operation, err
	}
	defer func() { _ = lease.Release(ctx) }() // otherwise it expires
	// The holder that we have waited for may have died.
	if err := r.refuseUnrecovered(reservation, &Result{}); err != nil {
		return operation, err
	}
	moved, err := r.update(ctx, s, w.Name, func(latest *state.State) (*state.State, error) {
		moved, err := latest.Move(from, to)
		if err != nil {
			return nil, err
		}
		return moved, lease.Check(ctx)
	})
	if err != nil {
		return operation, err
	}
	ctx = context.WithoutCancel(ctx)
	r.reconcile(ctx, w.Name, moved, &Result{})
	return r.options.Ledger.Record(ctx, w.Name, operation)
}

// Unlock releases a reservation by force or, if the ledger has none of that ID,
// the backend's own lock. It is recorded. A holder that is still running can no longer commit.
func (r *Runner) Unlock(ctx context.Context, id string) (ledger.Operation, error) {
	operation := ledger.Operation{Kind: ledger.Unlock, Actor: r.options.Holder, Lock: id}
	w, err := r.rules()
	if err != nil {
		return operation, err
	}
	_, err = r.options.Ledger.ForceRelease(ctx, w.Name, ledger.LeaseID(id))
	if b, _ := r.backend(); errors.Is(err, diag.LeaseNotFound) && !b.isLocal() && r.noEngine == nil {
		_, err = r.engine.Output(ctx, nil, "force-unlock", "-no-color", "-force", "--", id)
	}
	if err != nil {
		return operation, err
	}
	return r.options.Ledger.Record(ctx, w.Name, operation)
}

// ReadBinaryPlan converts a plan file that the engine has saved in this root module.
func (r *Runner) ReadBinaryPlan(ctx context.Context, path string) (*plan.Plan, error) {
	path, err := filepath.Abs(path)
	if err = cmp.Or(r.noEngine, err); err != nil {
		return nil, err
	}
	text, err := r.engine.Output(ctx, nil, "show", "-json", path)
	if err != nil {
		return nil, err
	}
	return plan.Parse(text)
}
