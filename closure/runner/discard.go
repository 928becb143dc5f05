package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/lock"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// discard gives up one kept result, whichever state it is for and whatever has become of its files.
func (r *Runner) discard(ctx context.Context, options RecoverOptions) ([]*Result, error) {
	j, err := r.journals.TakeRun(string(options.Discard))
	if err != nil {
		return nil, err
	}
	defer j.Close()
	return withinModule(ctx, r, r.given(nil), func(ctx context.Context, run *run) ([]*Result, error) {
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
	var orphans *state.State
	if j.Spec != nil {
		orphans = r.orphansOf(ctx, j)
		r.leaveLock(ctx, j)
		if err := r.releaseDead(ctx, j); err != nil {
			return Result{}, err
		}
		for _, entry := range slices.Concat(j.Spec.Changes.Changes, j.Spec.Changes.Other) {
			result.Remaining = append(result.Remaining, entry.Object)
		}
	}
	warning, err := r.putAside(j, orphans, "the result of run "+string(id))
	if err != nil {
		return Result{}, err
	}
	// The ledger fails a run whose heartbeat has ended. It may also be a new one, without the run.
	result.Run, _ = r.options.Ledger.Run(ctx, id)
	if len(result.Remaining) > 0 {
		warning.Detail = strings.TrimSpace("It may have changed: " + listed(result.Remaining) + "\n" + warning.Detail)
	}
	return result.noting(warning), nil
}

// orphansOf returns the objects of a result that the state lacks, as far as either can be read.
func (r *run) orphansOf(ctx context.Context, j *journal.Journal) *state.State {
	if r.unseal(ctx, j) != nil {
		return nil
	}
	work, err := j.Work()
	if err != nil {
		return nil
	}
	latest, _ := r.setup.ReadState(ctx) // without it, all are listed
	return missingFrom(latest, missingFrom(work.Refreshed, work.Result, work.Spec.Covers), work.Spec.Covers)
}

// leaveLock ends a journal's part in the state's lock in good order, if that lock is still held for it.
func (r *run) leaveLock(ctx context.Context, j *journal.Journal) {
	if r.setup.NoBackend != nil || j.Ticket == nil || !j.MayBeFor(r.setup.Location, r.setup.Name) {
		return
	}
	const longestJoin = 5 * time.Second
	joining, cancel := context.WithTimeout(ctx, longestJoin)
	defer cancel()
	if held, err := r.take(joining, wish{resumes: j}); err == nil {
		lock.Forget(j.Dir())
		_ = held.release(ctx) // the next run that meets the lock names it
	}
}

// putAside keeps a journal's files for good, and returns a warning with the IDs of the objects that are in no state.
func (r *run) putAside(j *journal.Journal, orphans *state.State, what string) (diag.Diagnostic, error) {
	aside, err := r.journals.SetAside(j)
	if err != nil {
		return diag.Diagnostic{}, diag.Errorf(diag.RecoveryNeeded, "the result in %s cannot be set aside: %w", j.Dir(), err)
	}
	var lines []string
	for object := range orphans.Objects(target.Address{}) {
		if id, isKnown := object.Attribute("id"); isKnown {
			lines = append(lines, fmt.Sprintf("%s has the ID %q", object, id))
		} else {
			lines = append(lines, fmt.Sprintf("%s has no ID that may be shown; see its attributes in those files", object))
		}
	}
	return diag.Warningf(diag.ResultDiscarded, "%s is not in the state; its files are now in %s", what, aside).
		WithDetail(strings.Join(lines, "\n")).WithFix("import or delete what it has created, then delete that directory"), nil
}
