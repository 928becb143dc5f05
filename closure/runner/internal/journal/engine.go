package journal

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/internal/host/patience"

	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/filelock"
	"github.com/tfclosure/tfclosure/internal/host/private"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// Apply has the engine apply the saved plan to the journal's slice of the state, and returns its warnings.
// It works in the real root module, so that files land where providers mean them to.
func (j *Journal) Apply(ctx context.Context, setup *workspace.Setup, saved *Saved, log func(line string)) (diag.List, error) {
	copies, err := scratch.New() // a journal may be kept for long, and a variable may be a passphrase
	if err != nil {
		return nil, err
	}
	defer copies.Remove()
	variables, err := saved.variableArguments(setup, copies)
	if err != nil {
		return nil, err
	}
	keyEnv, err := setup.EnvFor(j.key)
	if err != nil {
		return nil, err
	}
	// The local backend makes a directory for the workspace, even with -state.
	for _, dir := range []string{setup.Path(workspace.WorkspacesDir), setup.Path(workspace.WorkspacesDir, setup.Name)} {
		if _, err := os.Stat(dir); err != nil {
			defer os.Remove(dir) // only if it is empty
		}
	}
	args := slices.Concat([]string{"apply", "-json", "-lock=true", "-state=" + j.path(stateFile), "-backup=-"}, setup.Parallelism, variables, []string{j.path(planFile)})
	call := applyCall{setup: setup, saved: saved, args: args, keyEnv: keyEnv, state: j.path(stateFile), log: log}
	outcome, err := call.run(ctx)
	private.Sync(j.path(stateFile))
	if err != nil {
		j.findResult(outcome.State)
	}
	return planner.InUsersFiles(outcome.Diagnostics, saved.Dirs), planner.InUsersFiles(diag.From(err), saved.Dirs).Err()
}

// AwaitEngine waits until ctx ends for an engine that has outlived its process. It then holds the lock that
// an engine holds on its result. One that has not got that far yet can no longer start, since its plan is gone.
func (j *Journal) AwaitEngine(ctx context.Context, onWait func()) (unlock func(), err error) {
	announce := sync.OnceFunc(onWait)
	for {
		file, err := filelock.TryOpen(j.path(stateFile))
		if err == nil {
			_ = os.Remove(j.path(planFile))
			private.Sync(j.path(stateFile))
			j.findResult(nil)
			return func() { filelock.Release(file) }, nil
		}
		if !errors.Is(err, filelock.ErrHeld) {
			return nil, err
		}
		announce()
		if !patience.Sleep(ctx, 100*time.Millisecond) {
			return nil, diag.Errorf(diag.RecoveryNeeded, "the engine of run %s is still applying", filepath.Base(j.dir)).
				WithFix("let it finish, then run: %s", remedy.Recover)
		}
	}
}

// findResult looks where an engine that has failed may have put its result instead, and makes that durable.
func (j *Journal) findResult(printed []byte) {
	j.dumped = printed
	if j.dumped == nil {
		j.dumped, _ = os.ReadFile(j.path(erroredFile)) // there usually is none
	}
	if j.dumped == nil {
		if text, err := os.ReadFile(j.Errored); err == nil && j.owns(text) {
			j.dumped = text
		}
	}
	_ = j.KeepResult() // the commit goes ahead from memory
}

// KeepResult fails if the result exists only in memory.
func (j *Journal) KeepResult() error {
	if _, err := os.Stat(j.path(erroredFile)); err == nil || j.dumped == nil {
		return nil
	}
	return private.WriteFile(j.path(erroredFile), bytes.NewReader(j.dumped))
}

// owns reports whether the root module's erroredFile is this slice's.
func (j *Journal) owns(text []byte) bool {
	if bytes.Equal(digest(text), j.ErroredBefore) {
		return false
	}
	errored, err := j.openState(text)
	if err != nil || errored == nil {
		return false
	}
	// Another apply's has the same lineage, but other resources.
	held := j.Spec.Write.Union(j.Spec.Read)
	accounted := map[target.Address]bool{}
	for _, address := range errored.Inventory() {
		if !held.Overlaps(address.Unkeyed()) {
			return false
		}
		accounted[address] = true
	}
	for _, entry := range slices.Concat(j.Spec.Changes.Changes, j.Spec.Changes.Other) {
		mayBeGone := entry.Action != plan.Update
		accounted[entry.Address] = accounted[entry.Address] || mayBeGone
	}
	refreshed, _ := j.readState(refreshedFile) // Work reports a fault
	if slices.ContainsFunc(refreshed.Inventory(), func(address target.Address) bool { return !accounted[address] }) {
		return false
	}
	written, err := j.readState(stateFile)
	return err != nil || written == nil || written.Serial() < errored.Serial()
}
