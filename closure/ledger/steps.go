package ledger

import (
	"context"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

const maxReason = 4096

// Start begins the plan of a queued run. Of several workers that try, one gets
// the job, and the others a *[lifecycle.TransitionError].
func (l *Ledger) Start(ctx context.Context, w lifecycle.Workspace, id lifecycle.ID) (*Job, error) {
	return l.takeRun(ctx, w, id, func(s *session, run lifecycle.Run) lifecycle.Run { return s.allowed(run.Start()) })
}

// Claim begins the apply of a planned run: in one transaction it passes the gate
// and cancels the rival plans. It takes no lease, so acquire the run's
// reservation first.
func (l *Ledger) Claim(ctx context.Context, w lifecycle.Workspace, id lifecycle.ID) (*Job, error) {
	return l.takeRun(ctx, w, id, func(s *session, run lifecycle.Run) lifecycle.Run {
		run = s.allowed(w.Claim(run))
		s.cancel(run.ID, "run "+string(run.ID)+" was claimed for apply",
			func(other lifecycle.Run) bool { return w.ClaimCancels(run, other) }, "status IN ('queued', 'planned')")
		return run
	})
}

// Approve records an approval of a planned run.
func (l *Ledger) Approve(ctx context.Context, id lifecycle.ID, approver string) (lifecycle.Run, error) {
	if err := checkName("approver", strings.TrimSpace(approver)); err != nil {
		return lifecycle.Run{}, err
	}
	return l.step(ctx, id, func(run lifecycle.Run) (lifecycle.Run, error) { return run.Approve(approver) })
}

// QueueApply offers a planned run to the workers; see [Ledger.NextApply].
func (l *Ledger) QueueApply(ctx context.Context, id lifecycle.ID) (lifecycle.Run, error) {
	return l.step(ctx, id, lifecycle.Run.QueueApply)
}

// Cancel ends a run whose apply has not started. A job that is planning it learns
// so from [Job.Lost].
func (l *Ledger) Cancel(ctx context.Context, id lifecycle.ID, reason string) (lifecycle.Run, error) {
	return l.step(ctx, id, func(run lifecycle.Run) (lifecycle.Run, error) { return run.Cancel(shorten(reason)) })
}

// Recover records that the result of a failed or interrupted apply has been
// committed. The run is applied if that result was complete, and otherwise failed.
func (l *Ledger) Recover(ctx context.Context, id lifecycle.ID, complete bool) (lifecycle.Run, error) {
	return l.step(ctx, id, func(run lifecycle.Run) (lifecycle.Run, error) { return run.Recover(complete) })
}

type transition func(lifecycle.Run) (lifecycle.Run, error)

func (l *Ledger) step(ctx context.Context, id lifecycle.ID, next transition) (changed lifecycle.Run, err error) {
	err = l.withRun(ctx, id, func(s *session, run lifecycle.Run) { changed = s.save(s.allowed(next(run))) })
	return changed, err
}

// withRun calls work with the run as it is once its workspace is locked.
func (l *Ledger) withRun(ctx context.Context, id lifecycle.ID, work func(*session, lifecycle.Run)) error {
	var workspace string
	if err := l.current(ctx, func(s *session) { workspace = s.run(id).Workspace }); err != nil {
		return err
	}
	return l.update(ctx, workspace, func(s *session) {
		if run := s.withChanges(s.run(id)); s.err == nil {
			work(s, run)
		}
	})
}

// takeRun returns the job of a run that begin makes running. It keeps one workspace's settings from being used on another's run.
func (l *Ledger) takeRun(ctx context.Context, w lifecycle.Workspace, id lifecycle.ID, begin func(*session, lifecycle.Run) lifecycle.Run) (*Job, error) {
	var job *Job
	err := l.withRun(ctx, id, func(s *session, run lifecycle.Run) {
		if name := workspaceName(w.Name); run.Workspace != name {
			s.fail(diag.Errorf(diag.RunNotFound, "run %s belongs to workspace %q, not %q", run.ID, run.Workspace, name).
				WithFix("select that workspace"))
			return
		}
		job = l.newJob(s, w, begin(s, run))
	})
	return launch(ctx, job, err)
}

// current is direct for work that reads the status of runs.
func (l *Ledger) current(ctx context.Context, work func(*session)) error {
	if err := l.failAbandoned(ctx); err != nil {
		return err
	}
	return l.direct(ctx, work)
}

// failAbandoned fails the runs whose heartbeat has stopped. Every call that shows
// or changes a status starts with it, so no process needs to keep watch.
func (l *Ledger) failAbandoned(ctx context.Context) error {
	overdue := "status = 'running' AND expires <= " + l.dialect.nowMillis
	var suspects []lifecycle.Run
	err := l.direct(ctx, func(s *session) { suspects = s.runs(overdue) })
	for _, suspect := range suspects {
		if err != nil {
			break
		}
		err = l.update(ctx, suspect.Workspace, func(s *session) {
			for _, run := range s.runs(overdue+" AND id = ?", string(suspect.ID)) {
				s.save(s.allowed(run.Fail("its process died, or lost touch with the ledger")))
			}
		})
	}
	return err
}

func shorten(reason string) string {
	if len(reason) > maxReason {
		reason = reason[:maxReason] + "…"
	}
	return strings.ToValidUTF8(reason, "\uFFFD")
}
