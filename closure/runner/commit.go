package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/state/store"
	"github.com/tfclosure/tfclosure/target"
)

// committed is what a commit has left.
type committed struct {
	state *state.State
	// doubtfulOutputs may hold dead values, as another apply has overlapped with this one.
	doubtfulOutputs []string
}

// commit merges the work into the latest state, behind the guard and under a lease that is still held.
func (r *run) commit(ctx context.Context, work journal.Work, lease *ledger.Lease, options RecoverOptions) (committed, error) {
	surprises := work.Surprises()
	if surprises.Len() > 0 && !options.AcceptSurprises {
		return committed{}, diag.Errorf(diag.SurpriseWrite, "the engine has changed what is outside the write set: %s", listed(slices.Collect(surprises.All()))).
			WithFix("check those objects, then reserve and commit them too: Runner.Recover with AcceptSurprises")
	}
	patch := state.Patch{Base: work.Base, Result: work.Result, OnConflict: options.OnConflict, Covers: func(address target.Address) bool {
		return work.Spec.Covers(address) || surprises.Contains(address)
	}}
	var doubtful []string
	merged, err := r.update(ctx, r.nameNow(work.Spec.Workspace), func(latest *state.State) (*state.State, error) {
		r.report.step(Merging, "Merging into the latest state")
		doubtful = work.DoubtfulOutputs(latest)
		merged, err := latest.Merge(patch)
		if conflict, ok := errors.AsType[*state.ConflictError](err); ok {
			return nil, diag.Errorf(diag.StateConflict, "%w", conflict).
				WithFix("decide which side is right: Runner.Recover with OnConflict")
		}
		if err != nil {
			return nil, err
		}
		return merged, lease.Check(ctx)
	})
	return committed{state: merged, doubtfulOutputs: doubtful}, err
}

// update writes to the state. Writers to a remote backend take turns, which
// spares retries, and protects a backend that has no lock.
func (r *run) update(ctx context.Context, workspace string, change func(*state.State) (*state.State, error)) (*state.State, error) {
	s, err := r.store()
	if err != nil {
		return nil, err
	}
	if _, remote := s.(store.Backend); remote {
		turn, err := r.options.Ledger.Acquire(ctx, ledger.LeaseRequest{
			Workspace: workspace + " (commits)", Holder: r.options.Holder, Wait: r.setup.LockTimeout + time.Minute,
			Reservation: target.Reservation{Write: target.NewSet(target.Address{})},
		})
		if err != nil {
			return nil, err
		}
		defer func() { _ = turn.Release(ctx) }() // otherwise it expires
	}
	return s.Update(ctx, func(latest *state.State) (*state.State, error) {
		if err := r.setup.CheckUnmoved(); err != nil { // latest is then another state
			return nil, err
		}
		next, err := change(latest)
		if err != nil {
			return nil, err
		}
		return next, r.setup.CheckUnmoved()
	})
}

func inventoryOf(latest *state.State) ledger.Inventory {
	return ledger.Inventory{Lineage: latest.Lineage(), Serial: latest.Serial(), Addresses: latest.Inventory()}
}

// reconcile brings the ledger's inventory up to date, or returns a warning.
func (r *run) reconcile(ctx context.Context, workspace string, latest *state.State) diag.List {
	if err := r.options.Ledger.Reconcile(ctx, workspace, inventoryOf(latest)); err != nil {
		return diag.List{diag.Warningf(diag.LedgerUnavailable, "the inventory is not up to date: %s", diag.From(err)[0].Summary).WithFix("call Runner.Inventory")}
	}
	return nil
}
