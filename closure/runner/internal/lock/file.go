package lock

import (
	"context"
	"errors"
	"os"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/statefile"
	"github.com/tfclosure/tfclosure/state"
)

// fileGrip is a part in the lock on a local state. Each member locks the file itself, under the ticket's ID.
type fileGrip struct {
	setup  *workspace.Setup
	held   Ticket
	locked *statefile.Locked
}

// lockFile tries the tickets in turn. An old one is as good as a fresh one, since nothing but its ID is used.
func (h *Held) lockFile(fresh Ticket, known []Ticket) (grip, error) {
	var err error
	for _, earlier := range append(known, fresh) {
		g := &fileGrip{setup: h.request.Setup, held: Ticket{State: fresh.State, ID: earlier.ID}}
		if g.locked, err = statefile.TryLock(g.setup.Location.LocalPath, earlier.ID, h.request.Holder); err == nil {
			return g, nil
		}
	}
	if d, _ := errors.AsType[diag.Diagnostic](err); d.Code == diag.StateLocked && len(known) > 0 {
		d.Cause = errMoment
		return nil, d
	}
	return nil, err
}

func (g *fileGrip) ticket() Ticket              { return g.held }
func (g *fileGrip) anchor() *os.File            { return g.locked.File() }
func (g *fileGrip) isLost(context.Context) bool { return !g.locked.IsCurrent() }
func (g *fileGrip) outlivesUs() bool            { return true }
func (g *fileGrip) drop()                       { _ = g.locked.File().Close() }

func (g *fileGrip) release(context.Context, bool) error {
	g.locked.Unlock()
	return nil
}

func (g *fileGrip) update(ctx context.Context, change Change) (*state.State, error) {
	endTurn, err := g.locked.Turn(ctx, g.setup.LockTimeout+ledgerPatience)
	if err != nil {
		return nil, err
	}
	defer endTurn()
	if !g.setup.IsEncrypted() {
		return g.locked.Update(change)
	}
	encrypted := g.setup.ThroughEngine()
	encrypted.LockIsHeld = true
	return encrypted.Update(ctx, change)
}
