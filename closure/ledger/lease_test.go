package ledger

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/target"
)

// hold acquires a lease whose heartbeat is too slow to disturb a test.
func (f *fixture) hold(holder string, reservation target.Reservation) *Lease {
	f.t.Helper()
	lease, err := f.Acquire(f.t.Context(), LeaseRequest{Holder: holder, Reservation: reservation, TTL: time.Hour})
	require.NoError(f.t, err)
	f.t.Cleanup(lease.heartbeat.stop)
	return lease
}

func (f *fixture) refused(reservation target.Reservation) *ConflictError {
	f.t.Helper()
	_, err := f.Acquire(f.t.Context(), LeaseRequest{Reservation: reservation})
	require.ErrorIs(f.t, err, diag.ReservationConflict)
	conflict, ok := errors.AsType[*ConflictError](err)
	require.True(f.t, ok)
	return conflict
}

func (f *fixture) expireLeases() {
	f.sql("UPDATE tfclosure_leases SET expires = ?", time.Now().Add(-time.Hour).UnixMilli())
}

func (f *fixture) leases() []LeaseInfo { return must(f.Leases(f.t.Context(), "")) }

// enqueue returns once the request is in the queue.
func (f *fixture) enqueue(holder string, reservation target.Reservation) <-chan *Lease {
	granted, waiting := make(chan *Lease, 1), make(chan struct{}, 10)
	go func() {
		lease, err := f.Acquire(f.t.Context(), LeaseRequest{
			Holder: holder, Reservation: reservation, Wait: time.Minute, OnWait: func(*ConflictError) { waiting <- struct{}{} },
		})
		assert.NoError(f.t, err)
		granted <- lease
	}()
	<-waiting
	return granted
}

func TestAPinnedLeaseIsHandedOverOnlyOnPurpose(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		dead := f.hold("dead", writes("a.a"))
		require.NoError(t, errors.Join(dead.SetNote(t.Context(), []byte("note")), dead.Pin(t.Context()), dead.Abandon(t.Context())))
		f.sql("UPDATE tfclosure_leases SET expires = ?", 0)
		f.hold("other", writes("b.b"))
		assert.ErrorContains(t, f.refused(reads("a.a")), "unfinished apply by dead")

		waiter := f.enqueue("waiter", writes("a.a"))
		_, err := f.Acquire(t.Context(), LeaseRequest{Resume: dead.ID(), Reservation: writes("a.a", "b.b"), Wait: time.Millisecond})
		require.ErrorIs(t, err, diag.ReservationConflict)
		assert.Equal(t, writes("a.a"), f.leases()[0].Reservation, "a recovery that fails leaves it as it was")

		resumed := must(f.Acquire(t.Context(), LeaseRequest{Resume: dead.ID(), Reservation: writes("a.a")}))
		defer resumed.heartbeat.stop()
		require.NoError(t, resumed.Vacate(t.Context()))
		require.NoError(t, (<-waiter).Release(t.Context()))
		assert.Equal(t, "note", string(f.leases()[0].Note))
	})
}

func TestReadsShareAndWritesConflict(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		writer := f.hold("writer", target.Reservation{Write: set("a.a"), Read: set("module.m")})
		f.hold("reader", reads("module.m.b.b"))
		for address, wanted := range map[string]target.Reservation{
			`a.a["new"]`: writes("free.x", `a.a["new"]`), "a.a[0]": reads("a.a[0]"), "module.m.c.c": writes("module.m.c.c"), "a.a": everything,
		} {
			conflict := f.refused(wanted)
			assert.Equal(t, address, conflict.Address.String())
			assert.Contains(t, conflict.Error(), address+" is reserved by writer")
			assert.Equal(t, diag.ReservationConflict, diag.From(conflict)[0].Code)
		}
		f.hold("none of a refused request was kept", writes("free.x"))
		elsewhere := must(f.Acquire(t.Context(), LeaseRequest{Workspace: "other", Reservation: everything}))
		require.NoError(t, elsewhere.Release(t.Context()))

		ended, cancel := context.WithCancel(t.Context())
		cancel()
		require.NoError(t, errors.Join(writer.Release(ended), writer.Release(ended)))
		assert.ErrorIs(t, writer.Check(t.Context()), diag.LeaseLost)
		f.hold("next", writes("a.a"))
	})
}

func TestExpiredLeaseIsLostOnlyToALaterHolder(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		overtaken, spared := f.hold("overtaken", writes("a.a")), f.hold("spared", writes("b.b"))
		f.expireLeases()
		assert.True(t, f.leases()[0].Expired)
		require.NoError(t, f.hold("later", writes("a.a[0]")).Release(t.Context()))

		assert.ErrorIs(t, overtaken.Check(t.Context()), diag.LeaseLost)
		assert.True(t, isClosed(overtaken.Lost()))
		require.NoError(t, spared.Check(t.Context()))
		assert.Equal(t, "spared", f.refused(writes("b.b")).With.Holder)
	})
}

func TestHeartbeatOutlivesItsContextAndAnOutage(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		ctx, cancel := context.WithCancel(t.Context())
		lease := must(f.Acquire(ctx, LeaseRequest{Holder: "holder", Reservation: everything, TTL: 200 * time.Millisecond}))
		defer lease.heartbeat.stop()
		cancel()

		f.sql("ALTER TABLE tfclosure_leases RENAME TO away")
		require.ErrorIs(t, lease.renew(t.Context(), ""), diag.LedgerUnavailable)
		checked := make(chan error)
		go func() { checked <- lease.Check(t.Context()) }()
		time.Sleep(lease.ttl)
		f.sql("ALTER TABLE away RENAME TO tfclosure_leases")
		require.NoError(t, <-checked)

		f.expireLeases()
		eventually(t, func() bool { return !f.leases()[0].Expired })
		assert.False(t, isClosed(lease.Lost()))

		assert.Equal(t, "holder", must(f.ForceRelease(t.Context(), "", lease.ID())).Holder)
		eventually(t, func() bool { return isClosed(lease.Lost()) })
		assert.ErrorIs(t, errOf(f.ForceRelease(t.Context(), "", lease.ID())), diag.LeaseNotFound)
	})
}

func TestWaitersAreServedInOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		reader := f.hold("reader", reads("a.a"))
		first := f.enqueue("first", writes("a.a"))
		second := f.enqueue("second", reads("a.a")) // shares with the holder, but must not starve the writer
		assert.True(t, f.refused(reads("a.a")).With.Waiting)
		require.NoError(t, f.hold("unrelated", writes("b.b")).Release(t.Context()))

		require.NoError(t, reader.Release(t.Context()))
		writer := <-first
		assert.Empty(t, second)
		require.NoError(t, writer.Release(t.Context()))
		require.NoError(t, (<-second).Release(t.Context()))
		assert.Empty(t, f.leases())
	})
}

func TestWaitersThatGiveUpOrDieBlockNobody(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		holder := f.hold("holder", everything)
		request := LeaseRequest{Reservation: everything, Wait: 30 * time.Millisecond}
		assert.ErrorIs(t, errOf(f.Acquire(t.Context(), request)), diag.ReservationConflict)

		ctx, cancel := context.WithCancel(t.Context())
		request.Wait, request.OnWait = time.Hour, func(*ConflictError) { cancel() }
		assert.ErrorIs(t, errOf(f.Acquire(ctx, request)), context.Canceled)
		assert.Len(t, f.leases(), 1)

		dead := &Lease{ledger: f.Ledger, id: "dead", ttl: time.Hour}
		require.NoError(t, f.update(t.Context(), "", func(s *session) { assert.NotNil(t, dead.try(s, request)) }))
		require.NoError(t, holder.Release(t.Context()))
		assert.Equal(t, dead.id, f.refused(everything).With.ID)
		f.expireLeases()
		f.hold("next", everything)
	})
}

func TestConflictingLeasesAreNeverHeldTogether(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		var holders atomic.Int32
		f.together(10, func(_ int, l *Ledger) {
			lease := must(l.Acquire(t.Context(), LeaseRequest{Reservation: writes("a.a"), Wait: time.Minute}))
			assert.EqualValues(t, 1, holders.Add(1))
			assert.NoError(t, lease.Check(t.Context()))
			holders.Add(-1)
			assert.NoError(t, lease.Release(t.Context()))
		})
	})
}

func TestBadLeaseRequests(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		for _, request := range []LeaseRequest{{TTL: -1}, {Wait: -1}, {Holder: "a\x00"}, {Workspace: "\xff"}} {
			assert.ErrorIs(t, errOf(f.Acquire(t.Context(), request)), diag.Usage)
		}
	})
}
