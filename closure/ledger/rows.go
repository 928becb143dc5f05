package ledger

import (
	"encoding/json"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// A run's row holds it as JSON, beside the columns that queries need. Its changes
// can be large and never change, so they are stored apart.

// runs returns the runs that an SQL condition selects, without their changes.
func (s *session) runs(condition string, args ...any) []lifecycle.Run {
	return documents[lifecycle.Run](s, "run", "SELECT body FROM tfclosure_runs WHERE "+condition, args...)
}

func first(runs []lifecycle.Run) (run lifecycle.Run, found bool) {
	if len(runs) == 0 {
		return run, false
	}
	return runs[0], true
}

// run returns one run, without its changes.
func (s *session) run(id lifecycle.ID) lifecycle.Run {
	if checkName("run ID", string(id)) == nil {
		if run, found := first(s.runs("id = ?", strings.ToLower(string(id)))); found {
			return run
		}
	}
	s.fail(diag.Errorf(diag.RunNotFound, "the ledger has no run %.64q", id).WithFix("list the runs to find its ID"))
	return lifecycle.Run{}
}

func (s *session) withChanges(run lifecycle.Run) lifecycle.Run {
	if run.Status == lifecycle.Queued {
		return run
	}
	if data := s.readPart(run.ID, changesPart, 0); data != nil {
		s.fail(decode("list of changes", data, &run.Changes))
	}
	return run
}

func (s *session) unusedRunID() lifecycle.ID {
	for {
		if id := newID(); !s.one("SELECT 1 FROM tfclosure_runs WHERE id = ?", []any{id}, new(int)) {
			return lifecycle.ID(id)
		}
	}
}

// allowed takes the outcome of a transition, and fails the session if that was refused.
func (s *session) allowed(run lifecycle.Run, refusal error) lifecycle.Run {
	s.fail(refusal)
	return run
}

// save stores a new or changed run, and returns it with its times.
func (s *session) save(run lifecycle.Run) lifecycle.Run {
	if s.err != nil {
		return run
	}
	run.Updated = s.now
	if run.Created.IsZero() {
		run.Created = s.now
	}
	s.eraseSpent(&run)
	row := run
	row.Changes = plan.Summary{}
	body, err := json.Marshal(row)
	s.fail(err)
	s.do(`INSERT INTO tfclosure_runs (id, workspace, branch, started_by, targeted, status, apply_queued, updated, expires, body)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?) ON CONFLICT (id) DO UPDATE
		SET status = excluded.status, apply_queued = excluded.apply_queued, updated = excluded.updated, body = excluded.body`,
		string(run.ID), run.Workspace, run.Branch, string(run.Trigger), run.Targeted, string(run.Status), run.ApplyQueued,
		s.now.UnixMilli(), body)
	return run
}

// eraseSpent deletes a plan that can no longer be applied, and private bytes that no job or retry will read. Both hold secrets.
func (s *session) eraseSpent(run *lifecycle.Run) {
	if run.Status == lifecycle.Queued || run.Status == lifecycle.Running || run.Status == lifecycle.Planned && run.HasPlan {
		return
	}
	run.HasPlan = false
	if !s.dialect.postgres { // SQLite would leave the bytes in its free pages
		s.do("PRAGMA secure_delete = ON")
	}
	s.removePart(run.ID, planPart)
	s.removePart(run.ID, digestPart)
	s.eraseUnretriable(*run)
}

// eraseUnretriable deletes a run's private bytes, unless it can be retried.
func (s *session) eraseUnretriable(run lifecycle.Run) {
	if _, _, err := run.Retry(""); err != nil {
		s.removePart(run.ID, privatePart)
	}
}

// cancel cancels the runs that a rule picks among those that an SQL condition
// selects in the workspace. The condition only saves reading the others.
func (s *session) cancel(by lifecycle.ID, reason string, rule func(lifecycle.Run) bool, condition string, args ...any) (canceled []lifecycle.ID) {
	for _, run := range s.runs(condition+" AND workspace = ?", append(args, s.workspace)...) {
		if rule(run) {
			run = s.allowed(run.Cancel(reason))
			run.CanceledBy = by
			s.save(run)
			canceled = append(canceled, run.ID)
		}
	}
	return canceled
}
