package ledger

import (
	"context"
	"errors"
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
	// Expired means that the heartbeat is overdue, so the lease blocks nobody.
	Expired bool `json:"expired,omitempty"`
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
	ctx, cancel := context.WithTimeout(ctx, defaultTTL)
	defer cancel()
	return throughOutage(ctx, func() error { return l.renew(ctx) })
}

func (l *Lease) renew(ctx context.Context) error {
	err := l.ledger.update(ctx, l.workspace, func(s *session) error {
		renewed, err := s.exec("UPDATE tfclosure_leases SET expires = ? WHERE workspace = ? AND id = ?",
			s.now.Add(l.ttl).UnixMilli(), s.workspace, string(l.id))
		if err == nil && renewed == 0 {
			return diag.Errorf(diag.LeaseLost, "lease %s is no longer held", l.id).
				WithDetail("it was released, or it expired and another run reserved the same objects")
		}
		return err
	})
	if errors.Is(err, diag.LeaseLost) {
		l.heartbeat.lose()
	}
	return err
}

// Release gives the reservation up, even if ctx has ended. Releasing a lease that
// is lost or released does nothing. After an error the lease expires by itself.
func (l *Lease) Release(ctx context.Context) error {
	l.heartbeat.stop()
	ctx, cancel := forCleanup(ctx)
	defer cancel()
	return throughOutage(ctx, func() error { return l.remove(ctx) })
}

func (l *Lease) remove(ctx context.Context) error {
	return l.ledger.update(ctx, l.workspace, func(s *session) error { return s.removeLease(l.id) })
}

// Leases returns the workspace's leases and waiting requests, oldest first.
func (l *Ledger) Leases(ctx context.Context, workspace string) (leases []LeaseInfo, err error) {
	if err := checkName("workspace name", workspace); err != nil {
		return nil, err
	}
	err = l.direct(ctx, func(s *session) error {
		leases, err = s.leases(workspaceName(workspace))
		return err
	})
	return leases, err
}

// ForceRelease takes a lease away from its holder, whose [Lease.Check] fails from
// then on. It returns what was released; if there is no such lease, the error
// matches [diag.LeaseNotFound]. A waiting request only loses its place.
func (l *Ledger) ForceRelease(ctx context.Context, workspace string, id LeaseID) (released LeaseInfo, err error) {
	err = l.update(ctx, workspace, func(s *session) error {
		leases, err := s.leases(s.workspace)
		if err != nil {
			return err
		}
		for _, lease := range leases {
			if strings.EqualFold(string(lease.ID), string(id)) {
				released = lease
				return s.removeLease(lease.ID)
			}
		}
		return diag.Errorf(diag.LeaseNotFound, "workspace %q has no lease %q", s.workspace, id).
			WithFix("list the leases; this one may have been released already")
	})
	return released, err
}

func (s *session) leases(workspace string) (leases []LeaseInfo, err error) {
	var (
		row         LeaseInfo
		reservation []byte
		since       int64
	)
	err = s.each("SELECT id, holder, reservation, waiting, since, expires <= "+s.dialect.nowMillis+
		" FROM tfclosure_leases WHERE workspace = ? ORDER BY seq", []any{workspace},
		[]any{&row.ID, &row.Holder, &reservation, &row.Waiting, &since, &row.Expired},
		func() error {
			row.Since = fromMillis(since)
			leases = append(leases, row)
			return decode("reservation", reservation, &leases[len(leases)-1].Reservation)
		})
	return leases, err
}

func (s *session) removeLease(id LeaseID) error {
	return s.do("DELETE FROM tfclosure_leases WHERE workspace = ? AND id = ?", s.workspace, string(id))
}
