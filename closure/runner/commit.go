package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/background"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// committed is what a commit has left.
type committed struct {
	state *state.State
	// doubtfulOutputs may hold dead values, as another apply has overlapped with this one.
	doubtfulOutputs []string
	// changedReads were changed by someone else while the apply relied on them.
	changedReads []target.Object
}

// commit merges the work into the latest state, behind the guard and under a lease that is still held.
// Once it has the lock, it does not stop for ctx.
func (r *run) commit(ctx context.Context, j *journal.Journal, work journal.Work, held *hold, options RecoverOptions) (committed, error) {
	surprises := work.Surprises()
	if surprises.Len() > 0 && !options.AcceptSurprises {
		return committed{}, diag.Errorf(diag.SurpriseWrite, "the engine has changed what is outside the write set: %s", listed(slices.Collect(surprises.All()))).
			WithFix("check those objects, then reserve and commit them too: %s", remedy.AcceptSurprises)
	}
	patch := work.Patch()
	patch.Covers = func(address target.Address) bool { return work.Spec.Covers(address) || surprises.Contains(address) }
	var done committed
	merged, err := held.update(ctx, func(latest *state.State) (*state.State, error) {
		r.report.step(Merging, "Merging into the latest state")
		done = committed{doubtfulOutputs: work.DoubtfulOutputs(latest), changedReads: work.ChangedReads(latest)}
		merged, givenUp, err := merge(latest, patch, options.OnConflict)
		if err != nil {
			return nil, err
		}
		return merged, errors.Join(j.GiveUp(givenUp), held.checkLease(ctx))
	})
	if err == nil {
		j.MarkCommitted()
	}
	done.state = merged
	return done, err
}

// merge also returns the objects that a choice in a conflict has left out of the state, or nil.
func merge(latest *state.State, patch state.Patch, choice state.Resolution) (merged, givenUp *state.State, err error) {
	merged, err = latest.Merge(patch)
	conflict, isConflict := errors.AsType[*state.ConflictError](err)
	switch {
	case err == nil:
		return merged, nil, nil
	case isConflict && choice == state.Refuse:
		return nil, nil, diag.Errorf(diag.StateConflict, "%w", conflict).WithFix("decide which side is right: %s", remedy.ChooseSide)
	}
	patch.OnConflict = choice
	if merged, err = latest.Merge(patch); err != nil {
		return nil, nil, err
	}
	loser := latest
	if choice == state.KeepLatest {
		loser = patch.Result
	}
	isContested := func(address target.Address) bool {
		if !isConflict { // the state has another lineage
			return patch.Covers(address)
		}
		return slices.ContainsFunc(conflict.Objects, func(o target.Object) bool { return o.Address == address })
	}
	return merged, missingFrom(merged, loser, isContested), nil
}

// missingFrom returns the chosen managed objects of s that latest does not have as they are, or nil.
func missingFrom(latest, s *state.State, isChosen func(target.Address) bool) *state.State {
	var missing []target.Address
	for _, change := range state.Diff(latest, s) {
		address := change.Object.Address
		if (change.Kind == state.Added || change.Kind == state.Modified) && address.Kind() == target.Resource && isChosen(address) {
			missing = append(missing, address)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	selected := target.NewSet(missing...)
	return s.Slice(selected).Filter(selected.Contains)
}

func readsHaveChanged(objects []target.Object) diag.Diagnostic {
	return diag.Errorf(diag.StateConflict, "the result is committed, but someone has meanwhile changed what the apply read: %s", listed(objects)).
		WithFix("plan again, with %s for what has been built from their old values", remedy.Replace)
}

// saveProgress writes what the engine has completed to the state, until stop is called. That returns how far it has raised the serial.
// It goes on after ctx has ended, since an interrupted engine may take long to finish what it has begun.
func (r *run) saveProgress(ctx context.Context, j *journal.Journal, held *hold) (stop func() uint64) {
	progress := j.Progress()
	var ownWrites uint64
	stopSaving := background.Go(ctx, func(ctx context.Context) {
		reserved, cancel := until(ctx, held.lease.Lost(), diag.LeaseLost)
		defer cancel()
		pause := cmp.Or(r.options.progressPause, held.lock.Interval())
		for due := time.Now().Add(pause); patience.Sleep(reserved, max(time.Until(due), 50*time.Millisecond)); {
			// What fails here is tried again, and the commit reports it if it lasts.
			_ = progress.Send(func(patch state.Patch) error {
				began := time.Now()
				var before uint64
				after, err := held.lock.Update(ctx, func(latest *state.State) (*state.State, error) {
					before = latest.Serial()
					return latest.Merge(patch)
				})
				if err == nil {
					ownWrites += after.Serial() - before
				}
				// The pause grows with the cost of a write, so that a large state leaves the machine to the engine.
				due = time.Now().Add(max(pause, min(time.Since(began), 10*time.Second)))
				return err
			})
		}
	})
	return func() uint64 {
		stopSaving()
		return ownWrites
	}
}

func inventoryOf(latest *state.State) ledger.Inventory {
	return ledger.Inventory{Lineage: latest.Lineage(), Serial: latest.Serial(), Addresses: latest.Inventory()}
}

// reconcile brings the ledger's inventory up to date, or returns a warning.
func (r *run) reconcile(ctx context.Context, workspace string, latest *state.State) diag.List {
	if err := r.options.Ledger.Reconcile(ctx, workspace, inventoryOf(latest)); err != nil {
		return diag.List{diag.Warningf(diag.LedgerUnavailable, "the inventory is not up to date: %s", diag.From(err)[0].Summary).WithFix("run: %s", remedy.Inventory)}
	}
	return nil
}
