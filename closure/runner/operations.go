package runner

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/lock"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Inventory returns the managed instances in the latest state, and reconciles
// the ledger's copy if there is a ledger.
func (r *Runner) Inventory(ctx context.Context) ([]target.Address, error) {
	return within(ctx, r, r.given(nil), func(ctx context.Context, run *run) ([]target.Address, error) {
		in, err := run.setup.Inputs(ctx)
		if err != nil {
			return nil, err
		}
		inventory := inventoryOf(in.State)
		if r.options.Ledger == nil {
			return inventory.Addresses, nil
		}
		return inventory.Addresses, r.options.Ledger.Reconcile(ctx, run.rules.Name, inventory)
	})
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
	return within(ctx, r, r.given(nil), func(ctx context.Context, run *run) (ledger.Operation, error) {
		return run.move(ctx, operation, options)
	})
}

func (r *run) move(ctx context.Context, operation ledger.Operation, options MoveOptions) (ledger.Operation, error) {
	reservation := target.Reservation{Write: target.NewSet(operation.From, operation.To)}
	if r.options.Ledger == nil {
		return operation, errNoLedger()
	}
	if _, err := r.setup.Inputs(ctx); err != nil {
		return operation, err
	}
	if _, err := r.checkRecovered(reservation); err != nil {
		return operation, err
	}
	held, err := r.take(ctx, wish{reservation: reservation, wait: options.Wait})
	if err != nil {
		return operation, err
	}
	defer func() { _ = held.release(ctx) }() // the lease expires, and the next run that meets the lock names it
	// The holder that we have waited for may have died.
	if _, err := r.checkRecovered(reservation); err != nil {
		return operation, err
	}
	moved, err := held.update(ctx, func(latest *state.State) (*state.State, error) {
		moved, err := latest.Move(operation.From, operation.To)
		if err != nil {
			return nil, err
		}
		return moved, held.checkLease(ctx)
	})
	if err != nil {
		return operation, err
	}
	ctx = context.WithoutCancel(ctx)
	r.reconcile(ctx, r.rules.Name, moved)
	return r.options.Ledger.Record(ctx, r.rules.Name, operation)
}

// Unlock releases a reservation by force or, if the ledger has none of that ID,
// the backend's own lock. It is recorded. A holder that is still running can no longer commit.
func (r *Runner) Unlock(ctx context.Context, id string) (ledger.Operation, error) {
	operation := ledger.Operation{Kind: ledger.Unlock, Actor: r.options.Holder, Lock: id}
	return within(ctx, r, r.given(nil), func(ctx context.Context, run *run) (ledger.Operation, error) {
		if r.options.Ledger == nil {
			return operation, errNoLedger()
		}
		_, err := r.options.Ledger.ForceRelease(ctx, run.rules.Name, ledger.LeaseID(id))
		if err == nil {
			run.unlockFor(ledger.LeaseID(id))
		}
		if errors.Is(err, diag.LeaseNotFound) && run.setup.Location.LocalPath == "" && run.setup.Engine.NotFound == nil {
			err = run.setup.ForceUnlock(ctx, id)
		}
		if err != nil {
			return operation, err
		}
		return r.options.Ledger.Record(ctx, run.rules.Name, operation)
	})
}

// unlockFor lets go of the state's lock, where it is kept here for the unfinished apply that had a lease.
func (r *run) unlockFor(lease ledger.LeaseID) {
	journals, _ := r.journals.Uncommitted() // one that cannot be read names no lease
	for _, j := range journals {
		if strings.EqualFold(string(j.Lease), string(lease)) {
			lock.Forget(j.Dir())
		}
	}
}

// ReadBinaryPlan converts a plan file that the engine has saved in this root module.
func (r *Runner) ReadBinaryPlan(ctx context.Context, path string) (*plan.Plan, error) {
	return withinModule(ctx, r, r.given(nil), func(ctx context.Context, run *run) (*plan.Plan, error) {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		return run.showPlan(ctx, run.setup.Engine, absolute)
	})
}

func (r *run) showPlan(ctx context.Context, e engine.Engine, file string) (*plan.Plan, error) {
	text, err := e.Output(ctx, slices.Concat([]string{"show", "-json"}, r.setup.LoadingVariables(), []string{file})...)
	if err != nil {
		return nil, err
	}
	return plan.Parse(text)
}
