package ledger

import (
	"context"
	"errors"

	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// Create queues a run, and cancels the plans that it supersedes. The private
// bytes are the caller's own, such as variables that a later job needs; see
// [Ledger.Private]. A request with the trigger Drift starts a drift run now.
func (l *Ledger) Create(ctx context.Context, w lifecycle.Workspace, request lifecycle.Request, private []byte) (run lifecycle.Run, err error) {
	err = l.update(ctx, w.Name, func(s *session) { run, _ = s.create(w, request, private) })
	return run, err
}

// Begin is [Ledger.Create] and [Ledger.Start] in one step, for a caller that plans
// the run itself: no worker can take it, and no other run supersede it, between.
func (l *Ledger) Begin(ctx context.Context, w lifecycle.Workspace, request lifecycle.Request, private []byte) (*Job, error) {
	var job *Job
	err := l.update(ctx, w.Name, func(s *session) {
		run, _ := s.create(w, request, private)
		job = l.newJob(s, w, s.allowed(run.Start()))
	})
	return launch(ctx, job, err)
}

// Retry queues the next attempt of a failed run, with the same private bytes.
func (l *Ledger) Retry(ctx context.Context, id lifecycle.ID) (next lifecycle.Run, err error) {
	err = l.withRun(ctx, id, func(s *session, run lifecycle.Run) {
		retried, attempt, err := run.Retry(s.unusedRunID())
		s.fail(err)
		next, _ = s.enqueue(attempt, s.readPart(run.ID, privatePart, 0))
		s.save(retried)
	})
	return next, err
}

// Delivery is what came of an event.
type Delivery struct {
	Reaction lifecycle.Reaction `json:"reaction"`
	// Repeated means that the event was handled before, so it was ignored now.
	Repeated bool `json:"repeated,omitempty"`
	// Run is the run that the event started, now or the first time, if any.
	Run      lifecycle.ID   `json:"run,omitempty"`
	Canceled []lifecycle.ID `json:"canceled,omitempty"`
}

// Deliver acts on an event from the repository, once however often it is sent.
func (l *Ledger) Deliver(ctx context.Context, w lifecycle.Workspace, event lifecycle.Event, private []byte) (result Delivery, err error) {
	reaction := w.React(event)
	if reaction == lifecycle.Ignore {
		return Delivery{Reaction: reaction}, nil
	}
	if err := errors.Join(checkName("delivery ID", event.Delivery), checkName("branch", event.Branch)); err != nil {
		return Delivery{}, err
	}
	err = l.update(ctx, w.Name, func(s *session) {
		result = Delivery{Reaction: lifecycle.Ignore}
		result.Repeated = s.one("SELECT run FROM tfclosure_deliveries WHERE workspace = ? AND id = ?",
			[]any{s.workspace, event.Delivery}, &result.Run)
		if result.Repeated {
			return
		}
		if result = s.react(w, event, reaction, private); event.Delivery != "" {
			s.do("INSERT INTO tfclosure_deliveries (workspace, id, run) VALUES (?, ?, ?)", s.workspace, event.Delivery, string(result.Run))
		}
	})
	return result, err
}

func (s *session) react(w lifecycle.Workspace, event lifecycle.Event, reaction lifecycle.Reaction, private []byte) Delivery {
	if reaction == lifecycle.CancelBranch {
		canceled := s.cancel("", "its pull request was closed",
			func(run lifecycle.Run) bool { return run.CanceledByClosing(event.Branch) },
			"status IN ('queued', 'running', 'planned') AND branch = ?", event.Branch)
		return Delivery{Reaction: reaction, Canceled: canceled}
	}
	run, canceled := s.create(w, lifecycle.Request{Trigger: lifecycle.Pipeline, Branch: event.Branch, Commit: event.Commit}, private)
	return Delivery{Reaction: reaction, Run: run.ID, Canceled: canceled}
}

// ScheduleDrift queues a drift run of the default branch if one is due, and
// reports whether it did. Any number of schedulers may call it at any time.
func (l *Ledger) ScheduleDrift(ctx context.Context, w lifecycle.Workspace, private []byte) (run lifecycle.Run, due bool, err error) {
	if err := l.failAbandoned(ctx); err != nil {
		return run, false, err
	}
	err = l.update(ctx, w.Name, func(s *session) {
		// One that is still under way counts as the latest.
		latest, _ := first(s.runs(`workspace = ? AND started_by = 'drift'
			ORDER BY status IN ('queued', 'running') DESC, seq DESC LIMIT 1`, s.workspace))
		if due = w.DriftDue(latest, s.now); due {
			run, _ = s.create(w, lifecycle.Request{Trigger: lifecycle.Drift}, private)
		}
	})
	return run, due && err == nil, err
}

func (s *session) create(w lifecycle.Workspace, request lifecycle.Request, private []byte) (run lifecycle.Run, canceled []lifecycle.ID) {
	run = s.allowed(w.NewRun(s.unusedRunID(), request))
	s.fail(checkName("branch", run.Branch))
	return s.enqueue(run, private)
}

func (s *session) enqueue(run lifecycle.Run, private []byte) (queued lifecycle.Run, canceled []lifecycle.ID) {
	run = s.save(run)
	s.writePart(run.ID, privatePart, 0, private)
	return run, s.cancel(run.ID, "superseded by run "+string(run.ID), run.Supersedes,
		"status IN ('queued', 'planned') AND targeted = ? AND branch = ?", false, run.Branch)
}
