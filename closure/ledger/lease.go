package ledger

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/target"
)

// LeaseID names a lease within its workspace.
type LeaseID string

// LeaseInfo describes a lease, or a request that waits for one.
type LeaseInfo struct {
	ID          LeaseID            `json:"id"`
	Holder      string             `json:"holder"`
	Reservation target.Reservation `json:"reservation"`
	Waiting     bool               `json:"waiting,omitempty"`
	Since       time.Time          `json:"since"`
	// Expired means that the heartbeat is overdue. The lease then blocks nobody, unless it is pinned.
	Expired bool `json:"expired,omitempty"`
	// Pinned is set by [Lease.Pin], and Note by [Lease.SetNote].
	Pinned bool   `json:"pinned,omitempty"`
	Note   []byte `json:"-"`
}

// Lease is a held reservation. It renews itself until it is released, even after
// the context that acquired it has ended.
type Lease struct {
	ledger    *Ledger
	workspace string
	id        LeaseID
	ttl       time.Duration
	heartbeat heartbeat
}

// ID returns the lease's name, as [Ledger.ForceRelease] takes it.
func (l *Lease) ID() LeaseID { return l.id }

// Lost is closed once the lease is known to have gone to a later holder, or to
// have been released by force. An unreachable database does not close it.
func (l *Lease) Lost() <-chan struct{} { return l.heartbeat.lost }

// Check renews the lease if it is still held, so that nobody can take it for one
// TTL. Call it just before a commit. The error matches [diag.LeaseLost] if the
// lease is gone, and [diag.LedgerUnavailable] if some seconds of trying did not
// reach the database. A lease that expired is still held unless a conflicting
// one has been granted since.
func (l *Lease) Check(ctx context.Context) error {
	return l.set(ctx, "")
}

// Pin keeps the lease from expiring. Call it before any object is changed: from
// then on only a release hands the objects over, however long its holder is silent.
func (l *Lease) Pin(ctx context.Context) error {
	return l.set(ctx, ", pinned = ?", true)
}

// SetNote stores what the holders of other leases should know, such as how to share the state's lock.
func (l *Lease) SetNote(ctx context.Context, note []byte) error {
	return l.set(ctx, ", note = ?", note)
}

// Vacate gives up the objects, and keeps the lease with its note.
func (l *Lease) Vacate(ctx context.Context) error {
	return l.set(ctx, ", pinned = ?, reservation = ?", false, []byte("{}"))
}

// Abandon ends the heartbeat. A pinned lease then stays until [LeaseRequest.Resume] takes it up, or it is released by force.
func (l *Lease) Abandon(ctx context.Context) error {
	l.heartbeat.stop()
	return l.ledger.update(ctx, l.workspace, func(s *session) {
		s.do("UPDATE tfclosure_leases SET expires = ? WHERE workspace = ? AND id = ?", s.now.UnixMilli(), s.workspace, string(l.id))
	})
}

// set is renew, through a short outage.
func (l *Lease) set(ctx context.Context, assignments string, values ...any) error {
	return throughOutage(ctx, func(ctx context.Context) error { return l.renew(ctx, assignments, values...) })
}

// renew extends the lease, and makes further assignments to its columns.
func (l *Lease) renew(ctx context.Context, assignments string, values ...any) error {
	err := l.ledger.update(ctx, l.workspace, func(s *session) {
		args := slices.Concat([]any{s.now.Add(l.ttl).UnixMilli()}, values, []any{s.workspace, string(l.id)})
		renewed := s.do("UPDATE tfclosure_leases SET expires = ?"+assignments+" WHERE workspace = ? AND id = ?", args...)
		if renewed == 0 {
			s.fail(diag.Errorf(diag.LeaseLost, "lease %s is no longer held", l.id).
				WithDetail("it was released, or it expired and another run reserved the same objects"))
		}
	})
	if errors.Is(err, diag.LeaseLost) {
		l.heartbeat.lose()
	}
	return err
}

// Release gives the reservation up, even if ctx has ended. Releasing a lease that
// is lost or released does nothing. After an error the lease expires, unless it is pinned.
func (l *Lease) Release(ctx context.Context) error {
	l.heartbeat.stop()
	return throughOutage(context.WithoutCancel(ctx), func(ctx context.Context) error {
		return l.ledger.update(ctx, l.workspace, func(s *session) { s.removeLease(l.id) })
	})
}

// Leases returns the workspace's leases and waiting requests, oldest first.
func (l *Ledger) Leases(ctx context.Context, workspace string) (leases []LeaseInfo, err error) {
	if err := checkName("workspace name", workspace); err != nil {
		return nil, err
	}
	err = l.direct(ctx, func(s *session) { leases = s.leases(workspaceName(workspace)) })
	return leases, err
}

// ForceRelease takes a lease away from its holder, whose [Lease.Check] fails from
// then on. It returns what was released; if there is no such lease, the error
// matches [diag.LeaseNotFound]. A waiting request only loses its place.
func (l *Ledger) ForceRelease(ctx context.Context, workspace string, id LeaseID) (released LeaseInfo, err error) {
	err = l.update(ctx, workspace, func(s *session) {
		for _, lease := range s.leases(s.workspace) {
			if strings.EqualFold(string(lease.ID), string(id)) {
				released = lease
				s.removeLease(lease.ID)
				return
			}
		}
		s.fail(diag.Errorf(diag.LeaseNotFound, "workspace %q has no lease %q", s.workspace, id).
			WithFix("list the leases; this one may have been released already"))
	})
	return released, err
}

func (s *session) leases(workspace string) (leases []LeaseInfo) {
	var (
		row         LeaseInfo
		reservation []byte
		since       int64
	)
	s.each("SELECT id, holder, reservation, waiting, pinned, note, since, expires <= "+s.dialect.nowMillis+
		" FROM tfclosure_leases WHERE workspace = ? ORDER BY seq", []any{workspace},
		[]any{&row.ID, &row.Holder, &reservation, &row.Waiting, &row.Pinned, &row.Note, &since, &row.Expired},
		func() {
			row.Since = fromMillis(since)
			leases = append(leases, row)
			s.fail(decode("reservation", reservation, &leases[len(leases)-1].Reservation))
		})
	return leases
}

func (s *session) removeLease(id LeaseID) {
	s.do("DELETE FROM tfclosure_leases WHERE workspace = ? AND id = ?", s.workspace, string(id))
}
