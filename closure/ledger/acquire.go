package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

const (
	minTTL       = 10 * time.Millisecond
	pollInterval = 100 * time.Millisecond
	// waiterTTL is how long a dead waiter can hold up the queue.
	waiterTTL = 10 * time.Second
	// forgetAfter is when an expired lease that was in nobody's way is removed.
	forgetAfter = 24 * time.Hour
)

// LeaseRequest asks for a reservation.
type LeaseRequest struct {
	Workspace   string
	Holder      string // who is asking, for the errors that others get
	Reservation target.Reservation
	// Wait is how long to queue behind conflicting leases. Zero fails at once.
	Wait time.Duration
	// TTL is how long the lease outlives its last heartbeat. Zero is 30 seconds.
	TTL time.Duration
	// Resume takes up the lease of this ID, whose process has ended, so that nobody gets its objects in between.
	Resume LeaseID
	// OnWait, if set, is called whenever the request has a new lease to wait for.
	OnWait func(*ConflictError)
}

// ConflictError says who is in a request's way. It matches
// [diag.ReservationConflict].
type ConflictError struct {
	With    LeaseInfo
	Address target.Address // what both need; the root is the whole state
}

func (e *ConflictError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the conflict as a [diag.Diagnostic].
func (e *ConflictError) Unwrap() error {
	what, how := cmp.Or(e.Address.String(), "the whole state"), "is reserved by"
	who := fmt.Sprintf("%s (lease %s, since %s)", cmp.Or(e.With.Holder, "an unnamed holder"), e.With.ID, e.With.Since.Format(time.RFC3339))
	if e.With.Pinned && e.With.Expired {
		return diag.Errorf(diag.ReservationConflict, "%s belongs to an unfinished apply by %s", what, who).
			About(e.Address).WithFix("where it ran: %s", remedy.Recover).
			WithFix("if that machine is lost, import what the state lacks, and release lease %s by force", e.With.ID)
	}
	if e.With.Waiting {
		how = "is next promised to"
	}
	return diag.Errorf(diag.ReservationConflict, "%s %s %s", what, how, who).
		About(e.Address).WithFix("wait for that run to finish").WithFix("if it is stuck, release lease %s by force", e.With.ID)
}

// Acquire takes all of a reservation or none of it. Among requests that conflict,
// the first to come is served first, so a request that does not wait also gives
// way to one that does. If it is still blocked when its Wait is over, the error
// is a *[ConflictError].
func (l *Ledger) Acquire(ctx context.Context, request LeaseRequest) (*Lease, error) {
	lease := &Lease{ledger: l, workspace: request.Workspace, id: cmp.Or(request.Resume, LeaseID(newID())), ttl: cmp.Or(request.TTL, defaultTTL)}
	if lease.ttl < minTTL || request.Wait < 0 {
		return nil, diag.Errorf(diag.Usage, "a lease needs a TTL of at least %s, and a wait that is not negative", minTTL)
	}
	if err := errors.Join(checkName("workspace name", request.Workspace), checkName("holder", request.Holder)); err != nil {
		return nil, err
	}
	if err := lease.await(ctx, request); err != nil {
		// Leave the queue; and a commit that seemed to fail may have gone through.
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), outageLimit)
		defer cancel()
		_ = l.update(cleanup, lease.workspace, func(s *session) { // it expires anyway
			s.do("DELETE FROM tfclosure_leases WHERE workspace = ? AND id = ? AND NOT pinned", s.workspace, string(lease.id))
		})
		return nil, err
	}
	lease.heartbeat.start(ctx, lease.ttl/4, func(ctx context.Context) {
		_ = lease.renew(ctx, "") // renew reports a loss; after an outage the next beat tries again
	})
	return lease, nil
}

func (l *Lease) await(ctx context.Context, request LeaseRequest) error {
	giveUp := time.Now().Add(request.Wait)
	var announced LeaseID
	for {
		var conflict *ConflictError
		err := l.ledger.update(ctx, l.workspace, func(s *session) { conflict = l.try(s, request) })
		left := time.Until(giveUp)
		switch {
		case err != nil:
			if !isOutage(err) || left <= 0 {
				return err
			}
		case conflict == nil:
			return nil
		case left <= 0:
			return conflict
		case request.OnWait != nil && conflict.With.ID != announced:
			announced = conflict.With.ID
			request.OnWait(conflict)
		}
		if !patience.Sleep(ctx, min(left, pollInterval, l.ttl/4)) {
			return diag.Errorf(diag.Canceled, "stopped waiting for the reservation: %w", ctx.Err())
		}
	}
}

// try grants the lease, or returns what blocks it and keeps its place in the queue.
func (l *Lease) try(s *session, request LeaseRequest) *ConflictError {
	conflict, expired := obstacles(s.leases(s.workspace), l.id, request.Reservation)
	if conflict != nil {
		if request.Wait > 0 {
			l.store(s, request, true, min(l.ttl, waiterTTL))
		}
		return conflict
	}
	// Removing these is what keeps their holders from committing over this one.
	for _, id := range expired {
		s.removeLease(id)
	}
	s.do("DELETE FROM tfclosure_leases WHERE workspace = ? AND expires < ? AND NOT pinned", s.workspace, s.now.Add(-forgetAfter).UnixMilli())
	l.store(s, request, false, l.ttl)
	return nil
}

// obstacles returns the lease that blocks a request, a holder before a waiter,
// and the expired leases that would have.
func obstacles(leases []LeaseInfo, own LeaseID, wanted target.Reservation) (conflict *ConflictError, expired []LeaseID) {
	place := slices.IndexFunc(leases, func(lease LeaseInfo) bool { return lease.ID == own })
	for i, other := range leases {
		if i == place || other.Waiting && place >= 0 && i > place {
			continue
		}
		address, conflicts := contested(wanted, other.Reservation)
		switch {
		case !conflicts:
		case other.Expired && !other.Pinned:
			expired = append(expired, other.ID)
		case conflict == nil || conflict.With.Waiting && !other.Waiting:
			conflict = &ConflictError{With: other, Address: address}
		}
	}
	return conflict, expired
}

// contested narrows a conflict to what both need, so that a full apply is told
// which address is in its way.
func contested(wanted, held target.Reservation) (target.Address, bool) {
	address, conflicts := wanted.Conflict(held)
	if !conflicts {
		return address, false
	}
	for _, set := range []target.Set{held.Write, held.Read} {
		for other := range set.All() {
			if both, ok := address.Intersect(other); ok {
				return both, true
			}
		}
	}
	return address, true
}

func (l *Lease) store(s *session, request LeaseRequest, waiting bool, ttl time.Duration) {
	reservation, err := json.Marshal(request.Reservation)
	s.fail(err)
	s.do(`INSERT INTO tfclosure_leases (workspace, id, holder, reservation, waiting, since, expires)
		VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (workspace, id) DO UPDATE
		SET waiting = excluded.waiting, expires = excluded.expires, holder = excluded.holder, reservation = excluded.reservation,
			since = CASE WHEN excluded.waiting THEN tfclosure_leases.since ELSE excluded.since END
		WHERE NOT (excluded.waiting AND tfclosure_leases.pinned)`,
		s.workspace, string(l.id), request.Holder, reservation, waiting, s.now.UnixMilli(), s.now.Add(ttl).UnixMilli())
}
