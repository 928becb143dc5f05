package store

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/internal/host/statefile"
	"github.com/tfclosure/tfclosure/state"
)

// Local is a state file. An update takes the engines' own lock on it, and keeps the previous version in Path.backup.
type Local struct {
	Path string
	// LockTimeout is how long to wait for another holder of the lock. Zero is five minutes.
	LockTimeout time.Duration
}

// Read returns the latest state, which is nil if there is none yet. It does not wait for the lock.
func (l Local) Read(ctx context.Context) (*state.State, error) { return statefile.Read(ctx, l.Path) }

// Update replaces the latest state with what change makes of it, and loses nobody's write in between.
// To write nothing, change returns its argument.
func (l Local) Update(ctx context.Context, change func(*state.State) (*state.State, error)) (*state.State, error) {
	for retry := patience.For(l.LockTimeout); ; {
		locked, err := statefile.TryLock(l.Path, rand.Text(), "tfclosure")
		if err == nil {
			defer locked.Unlock()
			return locked.Update(change)
		}
		isHeld := errors.Is(err, diag.StateLocked)
		if isHeld && retry.Wait(ctx) {
			continue
		}
		if isHeld && ctx.Err() != nil {
			return nil, diag.Errorf(diag.Canceled, "stopped waiting for the state's lock: %w", context.Cause(ctx))
		}
		return nil, err
	}
}
