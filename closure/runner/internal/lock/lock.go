// Package lock holds a state's real lock, the one that the engine would take, for all the runs that share a ledger.
//
// The first run takes the lock, and leaves a [Ticket] as the note of its lease. A later run finds the ticket,
// makes sure that the lock is still that one, and joins. The last to leave releases it. With runs A and B:
//
//	A takes ── applies ── writes ── leaves
//	        B joins ── applies ──────────── writes ── leaves, and releases
//
// Anyone else, a plain apply or a run with another ledger, meets the lock from A's start to B's end.
//
// A write is a read, a merge and a rewrite of the whole state, so members take turns. On a local state the
// file gives the turn, and on any other the ledger does. A run that is alone needs no turn, and so commits
// even while the ledger is down. To keep that safe, nobody starts beside it until it has noticed them.
package lock

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/internal/host/timing"
	"github.com/tfclosure/tfclosure/state"
)

// Ticket is what a run needs in order to join a lock. Leases and journals store it.
type Ticket struct {
	// State is the state's identity, and ID names this one holding of its lock.
	State string `json:"state"`
	ID    string `json:"id"`
	// BackendID is the lock's ID in a remote backend that tells it.
	BackendID string `json:"backend_id,omitempty"`
	// NoLock says that the backend has none. The ledger alone then keeps runs apart.
	NoLock bool `json:"no_lock,omitempty"`
	// HolderDir is the directory of the engine that holds a remote lock, on the first run's machine.
	HolderDir string `json:"holder_dir,omitempty"`
}

// Change makes the next state from the latest. To write nothing, it returns its argument.
type Change func(latest *state.State) (*state.State, error)

// grip is one run's part in a lock.
type grip interface {
	ticket() Ticket
	// anchor returns the file that keeps the lock held for as long as any process has it open, or nil.
	anchor() *os.File
	// isLost reports that the lock is certainly no longer this one.
	isLost(ctx context.Context) bool
	update(ctx context.Context, change Change) (*state.State, error)
	// outlivesUs reports whether the lock can be left to members that have no anchor.
	outlivesUs() bool
	release(ctx context.Context, isLast bool) error
	// drop frees what this process has, and leaves the lock to whoever else has its anchor.
	drop()
}

// ErrLost is why the work under a lock is stopped.
var ErrLost = errors.New("the state's lock was lost")

// ErrOnlyTheEngine says that no write of ours can be made under this backend's lock, so the engine must apply by itself.
var ErrOnlyTheEngine = errors.New("only the engine's own apply can write under this backend's lock")

// Request asks for the lock, for a run that has its reservation.
type Request struct {
	Setup  *workspace.Setup
	Ledger *ledger.Ledger
	// Workspace is the state's name in the ledger.
	Workspace string
	Lease     *ledger.Lease
	Holder    string
	// Earlier is the ticket of the run that is being recovered, which a new ledger would not know.
	Earlier *Ticket
	// OnWait hears what is being waited for.
	OnWait func(message string)
}

// Held is a lock that a run has taken or joined.
type Held struct {
	request Request

	// mu is held for each write, so that a run stops being alone only between two.
	mu      sync.Mutex
	grip    grip
	isAlone bool
	noticed []ledger.LeaseID

	untilLost    context.Context
	lose         context.CancelFunc
	stopWatching func()

	keeper *keeper
}

// Take returns once the run holds the lock. It then owns the lease too. After an error the caller still does.
func Take(ctx context.Context, request Request) (*Held, error) {
	defer timing.Measure(ctx, "taking the state's lock")()
	if !canBeHeld(request.Setup.Location) {
		return nil, ErrOnlyTheEngine
	}
	h := &Held{request: request}
	if err := h.enter(ctx); err != nil {
		return nil, err
	}
	return h, nil
}

func (h *Held) isLocal() bool { return h.request.Setup.Location.LocalPath != "" }

// Ticket returns what a recovery needs in order to join.
func (h *Held) Ticket() Ticket { return h.grip.ticket() }

// Lost is closed once the lock is known to be gone.
func (h *Held) Lost() <-chan struct{} { return h.untilLost.Done() }

// Interval is how often an apply's progress is worth writing.
func (h *Held) Interval() time.Duration {
	if h.isLocal() {
		return 100 * time.Millisecond // the engine writes a file after each object
	}
	return 5 * time.Second // and any other backend every 20 seconds
}

// Update changes the state. The error matches [ErrLost] if the lock is gone.
// A write that has begun is finished, so ctx ends only the wait for a ledger that is down.
func (h *Held) Update(ctx context.Context, change Change) (*state.State, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.request.Setup.CheckUnmoved(); err != nil {
		return nil, err
	}
	stillOurTurn := func() error { return nil }
	if !h.isLocal() && !h.isAlone {
		turn, err := h.awaitTurn(ctx, patience.For(h.request.Setup.LockTimeout))
		if err != nil {
			return nil, err
		}
		defer turn.end()
		stillOurTurn = turn.check
	}
	ctx = context.WithoutCancel(ctx)
	isLost := sync.OnceValue(func() bool { return h.grip.isLost(ctx) })
	go isLost() // while the state is being read
	defer isLost()
	return h.grip.update(ctx, func(latest *state.State) (*state.State, error) {
		if err := h.request.Setup.CheckUnmoved(); err != nil { // latest is then another state
			return nil, err
		}
		if h.untilLost.Err() != nil || isLost() {
			h.lose()
			return nil, diag.Errorf(diag.StateLocked, "%w", ErrLost)
		}
		next, err := change(latest)
		if err != nil || next == latest {
			return next, err
		}
		return next, errors.Join(stillOurTurn(), h.request.Setup.CheckUnmoved())
	})
}

// Read returns the latest state.
func (h *Held) Read(ctx context.Context) (*state.State, error) {
	if !h.isLocal() { // a remote state is never half written
		return h.grip.update(ctx, unchanged)
	}
	return h.Update(ctx, unchanged)
}

func unchanged(latest *state.State) (*state.State, error) { return latest, nil }

// Retake takes a lock again that was lost.
func (h *Held) Retake(ctx context.Context) error {
	h.stopWatching()
	kept := h.keeper
	kept.dismiss()
	lost := h.grip
	h.grip, h.request.Earlier = nil, nil
	if err := h.enter(ctx); err != nil {
		h.grip = lost
		return err
	}
	lost.drop()
	if kept == nil {
		return nil
	}
	return h.KeepFor(kept.dir, kept.rescue)
}

// KeepFor has the lock outlive this process, until the apply whose journal is in dir has been settled.
// If the process dies, rescue is started, unless it is nil.
func (h *Held) KeepFor(dir string, rescue *exec.Cmd) (err error) {
	h.keeper, err = startKeeper(dir, h.grip.anchor(), rescue)
	return err
}
