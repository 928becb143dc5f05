package lock

import (
	"context"
	"errors"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/target"
)

const (
	// ledgerPatience is how long the ledger may take before it counts as down.
	ledgerPatience = 3 * time.Second
	// turnTTL is how long a member that dies in its turn holds up the others.
	turnTTL = 15 * time.Second
)

// turn keeps the other members from entering, writing or leaving.
type turn struct{ lease *ledger.Lease }

func (t turn) end() { _ = t.lease.Release(context.Background()) } // otherwise it expires

// check fails if this process has been suspended for so long that the turn has gone to another.
func (t turn) check() error {
	return Ask(context.Background(), t.lease.Check)
}

// Ask makes a call of the ledger, even after ctx has ended. If that takes more than a moment, the error matches diag.LedgerUnavailable.
func Ask(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ledgerPatience)
	defer cancel()
	err := call(ctx)
	if errors.Is(err, diag.Canceled) {
		return diag.Errorf(diag.LedgerUnavailable, "the ledger does not answer").WithFix("check that its database is reachable, and try again")
	}
	return err
}

// awaitTurn waits for other members whatever becomes of ctx, and for a ledger that is down for as long as retry allows.
func (h *Held) awaitTurn(ctx context.Context, retry *patience.Retry) (turn, error) {
	others := patience.For(h.request.Setup.LockTimeout + time.Minute)
	for {
		var taken turn
		err := Ask(ctx, func(ctx context.Context) (err error) {
			taken.lease, err = h.request.Ledger.Acquire(ctx, ledger.LeaseRequest{
				Workspace: h.request.Workspace + " (commits)", Holder: h.request.Holder, Wait: ledgerPatience / 2, TTL: turnTTL,
				Reservation: target.Reservation{Write: target.NewSet(target.Address{})},
			})
			return err
		})
		switch {
		case errors.Is(err, diag.ReservationConflict) && others.Wait(context.Background()):
		case errors.Is(err, diag.LedgerUnavailable) && retry != nil:
			retry.Announce(func() { h.request.OnWait("Waiting for the ledger, which does not answer") })
			if !retry.Wait(ctx) {
				return turn{}, err
			}
		default:
			return taken, err
		}
	}
}
