package runner

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// discard gives up one kept result, whichever state it is for and whatever has become of its files.
func (r *Runner) discard(ctx context.Context, options RecoverOptions) ([]*Result, error) {
	j, err := r.journals.TakeRun(string(options.Discard))
	if err != nil {
		return nil, err
	}
	defer j.Close()
	return within(ctx, r, r.given(nil), func(ctx context.Context, run *run) ([]*Result, error) {
		unlock, err := run.awaitEngine(ctx, j, options.Wait)
		if err != nil {
			return nil, err
		}
		unlock()
		result, err := run.setAside(ctx, j)
		if err != nil {
			return nil, err
		}
		return []*Result{&result}, nil
	})
}

// setAside settles a journal whose engine has ended, without touching the state.
func (r *run) setAside(ctx context.Context, j *journal.Journal) (Result, error) {
	id := lifecycle.ID(filepath.Base(j.Dir()))
	result := Result{Spec: j.Spec}
	if j.Spec != nil {
		if err := r.releaseDead(ctx, j); err != nil {
			return Result{}, err
		}
		for _, entry := range slices.Concat(j.Spec.Changes.Changes, j.Spec.Changes.Other) {
			result.Remaining = append(result.Remaining, entry.Object())
		}
	}
	aside, err := r.journals.SetAside(j)
	if err != nil {
		return Result{}, diag.Errorf(diag.RecoveryNeeded, "the result in %s cannot be set aside: %w", j.Dir(), err)
	}
	// The ledger fails a run whose heartbeat has ended. It may also be a new one, without the run.
	result.Run, _ = r.options.Ledger.Run(ctx, id)
	warning := diag.Warningf(diag.ResultDiscarded, "the result of run %s is not in the state; its files are now in %s", id, aside)
	if len(result.Remaining) > 0 {
		warning = warning.WithDetail("It may have changed: " + listed(result.Remaining))
	}
	return result.noting(warning.WithFix("import or delete what it has created, then delete that directory")), nil
}
