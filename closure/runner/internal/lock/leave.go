package lock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/internal/host/patience"

	"github.com/tfclosure/tfclosure/internal/host/timing"
)

// Release ends the run's part in the lock, and its lease. After an error, a recovery has still to do either.
//
// Some locks last only as long as the engine that took them, on this machine. While members
// elsewhere count on such a lock, Release gives up the reservation, and stays until they or ctx end.
func (h *Held) Release(ctx context.Context) error {
	defer timing.Measure(ctx, "releasing the state's lock")()
	h.stopWatching()
	return h.leave(ctx, h.request.Lease.Release)
}

func (h *Held) leave(ctx context.Context, withdraw func(context.Context) error) error {
	if h.isLocal() { // the system counts the members
		h.keeper.dismiss()
		return errors.Join(h.grip.release(ctx, true), h.withdrawIfReachable(ctx, withdraw))
	}
	var announce sync.Once
	for {
		waitingFor, err := h.tryToLeave(ctx, withdraw)
		if waitingFor == 0 {
			return err
		}
		announce.Do(func() {
			_ = Ask(ctx, h.request.Lease.Vacate) // otherwise the objects stay reserved a little longer
			h.request.OnWait(fmt.Sprintf("Holding the state's lock for the runs on other machines that share it (%d)", waitingFor))
		})
		h.noticeCompanions(ctx)
		patience.Sleep(ctx, 250*time.Millisecond)
	}
}

// withdrawIfReachable spares the wait of a release that cannot succeed.
func (h *Held) withdrawIfReachable(ctx context.Context, withdraw func(context.Context) error) error {
	if err := Ask(ctx, func(ctx context.Context) error { _, err := h.members(ctx); return err }); err != nil {
		_ = Ask(ctx, h.request.Lease.Abandon) // it ends the heartbeat in any case
		return err
	}
	return withdraw(context.WithoutCancel(ctx))
}

func (h *Held) tryToLeave(ctx context.Context, withdraw func(context.Context) error) (waitingFor int, err error) {
	var members []member
	turn, err := h.awaitTurn(ctx, nil)
	if err == nil {
		defer turn.end()
		err = Ask(ctx, func(ctx context.Context) (err error) {
			members, err = h.members(ctx)
			return err
		})
	}
	if err != nil && !h.isAlone { // others may count on the lock
		h.abandon(ctx)
		return 0, err
	}
	companions := h.companions(members)
	dependsOnUs := h.grip.anchor() != nil && !h.grip.outlivesUs() && !slices.ContainsFunc(companions, func(m member) bool { return m.IsAnchored })
	if len(companions) > 0 && dependsOnUs && ctx.Err() == nil {
		return len(companions), nil
	}
	ctx = context.WithoutCancel(ctx)
	h.keeper.dismiss()
	releaseErr := h.grip.release(ctx, len(companions) == 0)
	if err != nil {
		_ = Ask(ctx, h.request.Lease.Abandon) // it ends the heartbeat in any case
		return 0, errors.Join(releaseErr, err)
	}
	return 0, errors.Join(releaseErr, withdraw(ctx))
}

// Abandon leaves the lock held and the objects reserved, for a result that could not be committed.
func (h *Held) Abandon(ctx context.Context) {
	h.stopWatching()
	h.abandon(ctx)
}

func (h *Held) abandon(ctx context.Context) {
	h.isAlone = false // it writes no more
	if Ask(ctx, h.publish) != nil {
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		_ = h.request.Lease.Abandon(ctx) // only its heartbeat can be ended
	} else {
		_ = Ask(ctx, h.request.Lease.Abandon) // otherwise others learn it when the heartbeat is missed
	}
	h.keeper.leaveBehind()
	h.grip.drop()
}
