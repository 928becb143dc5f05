package runner

import (
	"context"
	"errors"
	"os/exec"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/lock"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// hold is what a run needs in order to change the state: a reservation
// against the runs that share its ledger, and the state's lock against everyone else.
type hold struct {
	run         *run
	reservation target.Reservation
	lease       *ledger.Lease
	// lock is nil where only the engine can hold it. Each of the engine's writes then takes it.
	lock *lock.Held
}

// wish asks for a hold.
type wish struct {
	reservation target.Reservation
	wait        time.Duration
	// byTheEngine leaves the lock to the engine's own apply.
	byTheEngine bool
	// resumes is the journal of a process that had the hold, or nil.
	resumes *journal.Journal
}

func (r *run) take(ctx context.Context, w wish) (*hold, error) {
	name := r.rules.Name
	if w.resumes != nil {
		name = r.nameNow(w.resumes.Spec.Workspace)
	}
	waiting := func(message string) { r.report.step(Waiting, message) }
	leaseRequest := ledger.LeaseRequest{
		Workspace: name, Holder: r.options.Holder, Reservation: w.reservation, Wait: w.wait,
		OnWait: func(conflict *ledger.ConflictError) { waiting("Waiting: " + diag.From(conflict)[0].Summary) },
	}
	lockRequest := lock.Request{Setup: r.setup, Ledger: r.options.Ledger, Workspace: name, Holder: r.options.Holder, OnWait: waiting}
	if w.resumes != nil {
		leaseRequest.Resume, lockRequest.Earlier = w.resumes.Lease, w.resumes.Ticket
	}
	lease, err := r.options.Ledger.Acquire(ctx, leaseRequest)
	if err != nil {
		return nil, err
	}
	lockRequest.Lease = lease
	var held *lock.Held
	if !w.byTheEngine {
		held, err = lock.Take(ctx, lockRequest)
	}
	if w.byTheEngine || errors.Is(err, lock.ErrOnlyTheEngine) {
		err = r.awaitUnlocked(ctx)
	}
	switch {
	case err == nil:
		return &hold{run: r, reservation: w.reservation, lease: lease, lock: held}, nil
	case w.resumes != nil:
		_ = lock.Ask(ctx, lease.Abandon) // otherwise its heartbeat is missed
	default:
		_ = lease.Release(ctx) // otherwise it expires
	}
	return nil, err
}

// awaitUnlocked returns once nobody holds the backend's lock.
func (r *run) awaitUnlocked(ctx context.Context) error {
	for retry := patience.For(r.setup.LockTimeout); ; {
		err := engine.AboutState(r.setup.TryBackendLock(ctx))
		if !errors.Is(err, diag.StateLocked) {
			return err
		}
		retry.Announce(func() { r.report.step(Waiting, "Waiting: "+diag.From(err)[0].Summary) })
		if !retry.Wait(ctx) {
			return err
		}
	}
}

func (h *hold) isFor(wanted target.Reservation) bool {
	return h.reservation.Write.Equal(wanted.Write) && h.reservation.Read.Equal(wanted.Read)
}

// context returns one that also ends when the reservation or the lock is lost.
func (h *hold) context(ctx context.Context) (whileHeld context.Context, stop func()) {
	ctx, stop = until(ctx, h.lease.Lost(), errors.New("the reservation was lost"))
	if h.lock != nil {
		ctx, _ = until(ctx, h.lock.Lost(), lock.ErrLost) // it ends with its parent
	}
	return ctx, stop
}

func (h *hold) read(ctx context.Context) (*state.State, error) {
	if h.lock == nil {
		return h.run.setup.ReadState(ctx)
	}
	return h.lock.Read(ctx)
}

// update changes the state. It takes the lock again if that has been lost.
func (h *hold) update(ctx context.Context, change lock.Change) (*state.State, error) {
	if h.lock == nil {
		return h.run.setup.ThroughEngine().Update(context.WithoutCancel(ctx), change)
	}
	next, err := h.lock.Update(ctx, change)
	if !errors.Is(err, lock.ErrLost) {
		return next, err
	}
	if retakeErr := h.lock.Retake(ctx); retakeErr != nil {
		return nil, errors.Join(err, retakeErr)
	}
	return h.lock.Update(ctx, change)
}

// checkLease fails if the reservation has been taken away. A ledger that is down stops no write, as the lock is held.
func (h *hold) checkLease(ctx context.Context) error {
	err := lock.Ask(ctx, h.lease.Check)
	if h.lock == nil || !errors.Is(err, diag.LedgerUnavailable) {
		return err
	}
	h.run.report.step(Waiting, "The ledger does not answer; committing under the state's lock without it")
	return nil
}

// keepFor makes the hold last until a journal is settled, whatever becomes of this process.
func (h *hold) keepFor(ctx context.Context, j *journal.Journal, rescue *exec.Cmd) error {
	if h.lock != nil {
		if err := h.lock.KeepFor(j.Dir(), rescue); err != nil {
			return err
		}
	}
	return h.lease.Pin(ctx)
}

func (h *hold) release(ctx context.Context) error {
	if h.lock == nil {
		return h.lease.Release(ctx)
	}
	return h.lock.Release(ctx)
}

// leaveUnsettled ends the run's part in a result that has not been committed, for a cause.
// The hold stays, unless someone has released the reservation by force, and so handed the objects over.
func (h *hold) leaveUnsettled(ctx context.Context, cause error) {
	switch {
	case errors.Is(cause, diag.LeaseLost):
		_ = h.release(ctx) // the next run that meets the lock names it
	case h.lock == nil:
		_ = lock.Ask(ctx, h.lease.Abandon) // otherwise its heartbeat is missed
	default:
		h.lock.Abandon(ctx)
	}
}
