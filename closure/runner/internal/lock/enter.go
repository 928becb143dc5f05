package lock

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/background"
	"github.com/tfclosure/tfclosure/internal/host/patience"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// note is what a member tells the others, through its lease.
type note struct {
	Ticket Ticket `json:"ticket"`
	// IsAnchored says that the lock lasts for as long as this member does.
	IsAnchored bool `json:"anchored,omitempty"`
	// IsAlone says that the member may write without a turn.
	IsAlone bool `json:"alone,omitempty"`
	// Noticed are the companions that the member has seen.
	Noticed []ledger.LeaseID `json:"noticed,omitempty"`
}

// member is a lease with a note about this state's lock.
type member struct {
	ledger.LeaseInfo
	note
}

func (h *Held) members(ctx context.Context) ([]member, error) {
	leases, err := h.request.Ledger.Leases(ctx, h.request.Workspace)
	var members []member
	for _, lease := range leases {
		m := member{LeaseInfo: lease}
		if json.Unmarshal(lease.Note, &m.note) == nil && m.Ticket.State == h.request.Setup.Location.Identity.String() {
			members = append(members, m)
		}
	}
	return members, err
}

// companions returns the other members that count on the lock which this run has.
func (h *Held) companions(members []member) []member {
	return slices.DeleteFunc(members, func(m member) bool {
		return m.ID == h.request.Lease.ID() || m.Expired && !m.Pinned || m.Ticket.ID != h.grip.ticket().ID
	})
}

func (h *Held) publish(ctx context.Context) error {
	text, _ := json.Marshal(note{Ticket: h.grip.ticket(), IsAnchored: h.grip.anchor() != nil, IsAlone: h.isAlone, Noticed: h.noticed}) // it always encodes
	return h.request.Lease.SetNote(ctx, text)
}

// errMoment marks a wait that is usually over at once, and is announced only if it is not.
var errMoment = errors.New("another member is busy")

func (h *Held) enter(ctx context.Context) error {
	began := time.Now()
	for retry := patience.For(h.request.Setup.LockTimeout); ; {
		err := h.tryToEnter(ctx, retry)
		if err == nil {
			h.watch(ctx)
			return nil
		}
		isBrief := errors.Is(err, errMoment) && time.Since(began) < 2*time.Second
		if errors.Is(err, diag.StateLocked) && !isBrief {
			retry.Announce(func() { h.request.OnWait("Waiting: " + diag.From(err)[0].Summary) })
		}
		if errors.Is(err, diag.StateLocked) && (retry.Wait(ctx) || isBrief && patience.Sleep(ctx, 10*time.Millisecond)) {
			continue
		}
		if h.grip != nil {
			_ = h.leave(ctx, func(ctx context.Context) error { return h.request.Lease.SetNote(ctx, nil) }) // err says more
		}
		if ctx.Err() != nil {
			return diag.Errorf(diag.Canceled, "stopped waiting for the state's lock: %w", context.Cause(ctx))
		}
		return err
	}
}

func (h *Held) tryToEnter(ctx context.Context, retry *patience.Retry) error {
	turn, err := h.awaitTurn(ctx, retry)
	if err != nil {
		return err
	}
	defer turn.end()
	members, err := h.members(ctx)
	if err != nil {
		return err
	}
	if h.grip != nil && h.grip.isLost(ctx) { // the member that we wait for has released it without the ledger
		h.grip.drop()
		h.grip = nil
	}
	if h.grip == nil {
		if h.grip, err = h.joinOrTake(ctx, members); err != nil {
			return err
		}
	}
	companions := h.companions(members)
	h.isAlone = len(companions) == 0 && !h.isLocal() && !h.needsWitness()
	if err := errors.Join(h.publish(ctx), turn.check()); err != nil {
		return err
	}
	return h.checkWelcome(companions)
}

// needsWitness reports that neither the backend nor this machine can show the lock to be the ticket's, and not someone else's.
func (h *Held) needsWitness() bool { return h.isAnonymous() && h.grip.anchor() == nil }

func (h *Held) isAnonymous() bool {
	ticket := h.grip.ticket()
	return ticket.HolderDir != "" && ticket.BackendID == ""
}

// checkWelcome fails until the members that must know of this run have noticed it.
func (h *Held) checkWelcome(companions []member) error {
	var awaited diag.Diagnostic
	isWitness := func(m member) bool { return m.IsAnchored && slices.Contains(m.Noticed, h.request.Lease.ID()) }
	switch alone := slices.IndexFunc(companions, func(m member) bool { return m.IsAlone }); {
	case alone >= 0:
		awaited = diag.Errorf(diag.StateLocked, "the state is locked by %s (lease %s), which does not answer", companions[alone].Holder, companions[alone].ID)
	case h.needsWitness() && !slices.ContainsFunc(companions, isWitness):
		awaited = diag.Errorf(diag.StateLocked, "the state is locked in its backend, and no run that shares the ledger answers for that lock")
	default:
		return nil
	}
	awaited.Cause = errMoment
	return awaited.WithFix("if that run has died, where it ran: %s", remedy.Recover).WithFix("raise %s", remedy.LockTimeout)
}

func (h *Held) joinOrTake(ctx context.Context, members []member) (grip, error) {
	var tickets []Ticket
	for _, m := range slices.Backward(members) {
		if !slices.Contains(tickets, m.Ticket) {
			tickets = append(tickets, m.Ticket)
		}
	}
	if earlier := h.request.Earlier; earlier != nil && !slices.Contains(tickets, *earlier) {
		tickets = append(tickets, *earlier)
	}
	fresh := Ticket{State: h.request.Setup.Location.Identity.String(), ID: rand.Text()}
	if h.isLocal() {
		return h.lockFile(fresh, tickets)
	}
	for _, ticket := range slices.DeleteFunc(tickets, func(t Ticket) bool { return t.NoLock }) {
		if joined, err := joinRemote(ctx, h.request.Setup, ticket); !errors.Is(err, ErrLost) {
			return joined, err
		}
	}
	return takeRemote(ctx, h.request.Setup, fresh)
}

// watch looks out for the loss of the lock, and for runs that wait to be noticed.
func (h *Held) watch(ctx context.Context) {
	h.untilLost, h.lose = context.WithCancel(context.Background())
	h.stopWatching = background.Go(ctx, func(ctx context.Context) {
		var noticing sync.WaitGroup
		defer noticing.Wait()
		noticing.Go(func() {
			for h.mustNotice() && patience.Sleep(ctx, 100*time.Millisecond) {
				h.noticeCompanions(ctx)
			}
		})
		for patience.Sleep(ctx, h.Interval()) {
			if h.grip.isLost(context.WithoutCancel(ctx)) { // an interrupt could leave the probe's own lock behind
				h.lose()
				return
			}
		}
	})
}

// mustNotice reports whether a run that joins would wait for this one.
func (h *Held) mustNotice() bool {
	isFirst := !h.isLocal() && h.noticed == nil
	return isFirst || h.isAnonymous() && h.grip.anchor() != nil
}

func (h *Held) noticeCompanions(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, ledgerPatience)
	defer cancel()
	members, _ := h.members(ctx) // while the ledger is down, nobody is noticed
	var seen []ledger.LeaseID
	for _, m := range h.companions(members) {
		seen = append(seen, m.ID)
	}
	if len(seen) == 0 || slices.Equal(seen, h.noticed) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.isAlone, h.noticed = false, seen
	if h.publish(ctx) != nil {
		h.noticed = nil // so that it is tried again
	}
}
