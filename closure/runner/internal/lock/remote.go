package lock

import (
	"context"
	"errors"
	"os"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/state/store"
)

// remoteGrip is a part in a lock that a [holder] has taken. The state is pulled and pushed beside it.
type remoteGrip struct {
	setup   *workspace.Setup
	held    Ticket
	holder  holder
	store   store.Backend
	private *scratch.Dir // may be nil
}

func takeRemote(ctx context.Context, setup *workspace.Setup, fresh Ticket) (grip, error) {
	taken, err := startHolder(ctx, setup)
	if err != nil {
		return nil, err
	}
	g := &remoteGrip{setup: setup, held: fresh, holder: taken}
	// Meeting the lock shows that there is one, and gives its ID.
	switch err = setup.TryBackendLock(context.WithoutCancel(ctx)); {
	case err == nil:
		g.held.ID, g.held.NoLock = "none", true // all who find no lock are companions
		err = g.holder.release()
		g.holder = holder{}
	case errors.Is(err, diag.StateLocked):
		g.held.HolderDir, g.held.BackendID = taken.dir, engine.HeldLockID(err)
		err = nil
	}
	if err == nil {
		err = g.open()
	}
	if err != nil {
		return nil, errors.Join(engine.AboutState(err), g.release(ctx, true))
	}
	return g, nil
}

// joinRemote fails with ErrLost if the ticket's lock is no longer held.
func joinRemote(ctx context.Context, setup *workspace.Setup, ticket Ticket) (grip, error) {
	g := &remoteGrip{setup: setup, held: ticket, holder: joinHolder(ticket.HolderDir)}
	err := g.verify(context.WithoutCancel(ctx))
	if err == nil {
		err = g.open()
	}
	if err != nil {
		g.drop()
		return nil, engine.AboutState(err)
	}
	return g, nil
}

func (g *remoteGrip) open() (err error) {
	g.store = g.setup.ThroughEngine()
	g.store.LockIsHeld = !g.held.NoLock
	if g.setup.Location.Identity.Type != "http" || g.held.NoLock {
		return nil
	}
	if g.held.BackendID == "" { // the server may want it with each write
		return ErrOnlyTheEngine
	}
	if g.private, err = scratch.New(); err != nil {
		return err
	}
	env, err := g.setup.AddressingLock(g.private, g.held.BackendID)
	g.store.Env = append(g.store.Env, env...)
	return err
}

// verify returns ErrLost, or another error if the backend cannot be asked.
func (g *remoteGrip) verify(ctx context.Context) error {
	if g.held.NoLock {
		return nil
	}
	if g.held.BackendID == "" && g.holder.hasEnded() { // a lock that the backend still has is then someone else's
		return ErrLost
	}
	if err := g.setup.CheckUnmoved(); err != nil {
		return err
	}
	err := g.setup.TryBackendLock(ctx)
	switch id := engine.HeldLockID(err); {
	case err == nil:
		return ErrLost
	case !errors.Is(err, diag.StateLocked):
		return err
	case id != "" && g.held.BackendID != "" && id != g.held.BackendID:
		return ErrLost
	}
	return nil
}

func (g *remoteGrip) ticket() Ticket                  { return g.held }
func (g *remoteGrip) anchor() *os.File                { return g.holder.pipe }
func (g *remoteGrip) isLost(ctx context.Context) bool { return errors.Is(g.verify(ctx), ErrLost) }

func (g *remoteGrip) update(ctx context.Context, change Change) (*state.State, error) {
	return g.store.Update(ctx, change)
}

func (g *remoteGrip) outlivesUs() bool {
	return remoteLocks[g.setup.Location.Identity.Type] == untilUnlocked && g.held.BackendID != "" && g.holder.process != nil
}

func (g *remoteGrip) release(ctx context.Context, isLast bool) error {
	defer g.drop()
	switch {
	case g.held.NoLock:
		return nil
	case !isLast && g.outlivesUs():
		g.holder.orphanLock()
		return nil
	case !isLast:
		return nil
	case g.holder.pipe != nil && !g.holder.hasEnded():
		return g.holder.release()
	case g.held.BackendID == "":
		return nil // it has gone with its holder
	}
	err := g.verify(ctx)
	if err == nil {
		err = g.setup.ForceUnlock(ctx, g.held.BackendID)
	}
	if err == nil || errors.Is(err, ErrLost) {
		return nil
	}
	return stillLocked(g.held.BackendID)
}

func (g *remoteGrip) drop() {
	_ = g.holder.pipe.Close() // there may be none
	g.private.Remove()
}

func stillLocked(id string) error {
	return diag.Errorf(diag.StateLocked, "the state's lock could not be released").WithFix("run: %s", remedy.Unlock(id))
}
