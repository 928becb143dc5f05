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
	err = l.update(ctx, w.Name, func(s *session) error {
		run, _, err = s.create(w, request, private)
		return err
	})
	return run, err
}

// Begin is [Ledger.Create] and [Ledger.Start] in one step, for a caller that plans
// the run itself: no worker can take it, and no other run supersede it, between.
func (l *Ledger) Begin(ctx context.Context, w lifecycle.Workspace, request lifecycle.Request, private []byte) (*Job, error) {
	var job *Job
	err := l.update(ctx, w.Name, func(s *session) error {
		run, _, err := s.create(w, request, private)
		if err != nil {
			return err
		}
		if run, err = run.Start(); err != nil {
			return err
		}
		job, err = l.newJob(s, w, run)
		return err
	})
	return launch(ctx, job, err)
}

// Retry queues the next attempt of a failed run, with the same private bytes.
func (l *Ledger) Retry(ctx context.Context, id lifecycle.ID) (next lifecycle.Run, err error) {
	err = l.withRun(ctx, id, func(s *session, run lifecycle.Run) error {
		nextID, err := s.unusedRunID()
		if err != nil {
			return err
		}
		if run, next, err = run.Retry(nextID); err != nil {
			return err
		}
		private, err := s.readPart(run.ID, privatePart, 0)
		if err != nil {
			return err
		}
		if _, err := s.enqueue(&next, private); err != nil {
			return err
		}
		return s.save(&run)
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
	err = l.update(ctx, w.Name, func(s *session) (err error) {
		result = Delivery{Reaction: lifecycle.Ignore}
		result.Repeated, err = s.one("SELECT run FROM tfclosure_deliveries WHERE workspace = ? AND id = ?",
			[]any{s.workspace, event.Delivery}, &result.Run)
		if err != nil || result.Repeated {
			return err
		}
		if result, err = s.react(w, event, reaction, private); err != nil || event.Delivery == "" {
			return err
		}
		return s.do("INSERT INTO tfclosure_deliveries (workspace, id, run) VALUES (?, ?, ?)", s.workspace, event.Delivery, string(result.Run))
	})
	return result, err
}

func (s *session) react(w lifecycle.Workspace, event lifecycle.Event, reaction lifecycle.Reaction, private []byte) (Delivery, error) {
	if reaction == lifecycle.CancelBranch {
		canceled, err := s.cancel("", "its pull request was closed",
			func(run lifecycle.Run) bool { return run.CanceledByClosing(event.Branch) },
			"status IN ('queued', 'running', 'planned') AND branch = ?", event.Branch)
		return Delivery{Reaction: reaction, Canceled: canceled}, err
	}
	run, canceled, err := s.create(w, lifecycle.Request{Trigger: lifecycle.Pipeline, Branch: event.Branch, Commit: event.Commit}, private)
	return Delivery{Reaction: reaction, Run: run.ID, Canceled: canceled}, err
}

// ScheduleDrift queues a drift run of the default branch if one is due, and
// reports whether it did. Any number of schedulers may call it at any time.
func (l *Ledger) ScheduleDrift(ctx context.Context, w lifecycle.Workspace, private []byte) (run lifecycle.Run, due bool, err error) {
	if err := l.failAbandoned(ctx); err != nil {
		return run, false, err
	}
	err = l.update(ctx, w.Name, func(s *session) error {
		// One that is still under way counts as the latest.
		runs, err := s.runs(`workspace = ? AND started_by = 'drift'
			ORDER BY status IN ('queued', 'running') DESC, seq DESC LIMIT 1`, s.workspace)
		if err != nil {
			return err
		}
		var latest lifecycle.Run
		if len(runs) > 0 {
			latest = runs[0]
		}
		if due = w.DriftDue(latest, s.now); due {
			run, _, err = s.create(w, lifecycle.Request{Trigger: lifecycle.Drift}, private)
		}
		return err
	})
	return run, due && err == nil, err
}

func (s *session) create(w lifecycle.Workspace, request lifecycle.Request, private []byte) (run lifecycle.Run, canceled []lifecycle.ID, err error) {
	id, err := s.unusedRunID()
	if err != nil {
		return run, nil, err
	}
	if run, err = w.NewRun(id, request); err != nil {
		return run, nil, err
	}
	if err := checkName("branch", run.Branch); err != nil {
		return run, nil, err
	}
	canceled, err = s.enqueue(&run, private)
	return run, canceled, err
}

func (s *session) enqueue(run *lifecycle.Run, private []byte) (canceled []lifecycle.ID, err error) {
	if err := s.save(run); err != nil {
		return nil, err
	}
	if err := s.writePart(run.ID, privatePart, 0, private); err != nil {
		return nil, err
	}
	return s.cancel(run.ID, "superseded by run "+string(run.ID), run.Supersedes,
		"status IN ('queued', 'planned') AND targeted = ? AND branch = ?", false, run.Branch)
}
