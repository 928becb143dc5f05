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
func (s *session) runs(condition string, args ...any) (runs []lifecycle.Run, err error) {
	var body []byte
	err = s.each("SELECT body FROM tfclosure_runs WHERE "+condition, args, []any{&body}, func() error {
		runs = append(runs, lifecycle.Run{})
		return decode("run", body, &runs[len(runs)-1])
	})
	return runs, err
}

// run returns one run, without its changes.
func (s *session) run(id lifecycle.ID) (lifecycle.Run, error) {
	if checkName("run ID", string(id)) == nil {
		runs, err := s.runs("id = ?", strings.ToLower(string(id)))
		if err != nil {
			return lifecycle.Run{}, err
		}
		if len(runs) > 0 {
			return runs[0], nil
		}
	}
	return lifecycle.Run{}, diag.Errorf(diag.RunNotFound, "the ledger has no run %.64q", id).WithFix("list the runs to find its ID")
}

func (s *session) wholeRun(id lifecycle.ID) (lifecycle.Run, error) {
	run, err := s.run(id)
	if err == nil {
		err = s.loadChanges(&run)
	}
	return run, err
}

func (s *session) loadChanges(run *lifecycle.Run) error {
	if run.Status == lifecycle.Queued {
		return nil
	}
	data, err := s.readPart(run.ID, changesPart, 0)
	if err != nil || data == nil {
		return err
	}
	return decode("list of changes", data, &run.Changes)
}

func (s *session) unusedRunID() (lifecycle.ID, error) {
	for {
		id := newID()
		taken, err := s.one("SELECT 1 FROM tfclosure_runs WHERE id = ?", []any{id}, new(int))
		if err != nil || !taken {
			return lifecycle.ID(id), err
		}
	}
}

// save stores a new or changed run, and sets its times.
func (s *session) save(run *lifecycle.Run) error {
	run.Updated = s.now
	if run.Created.IsZero() {
		run.Created = s.now
	}
	if err := s.eraseSpent(run); err != nil {
		return err
	}
	row := *run
	row.Changes = plan.Summary{}
	body, err := json.Marshal(row)
	if err != nil {
		return err
	}
	return s.do(`INSERT INTO tfclosure_runs (id, workspace, branch, started_by, targeted, status, apply_queued, updated, expires, body)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?) ON CONFLICT (id) DO UPDATE
		SET status = excluded.status, apply_queued = excluded.apply_queued, updated = excluded.updated, body = excluded.body`,
		string(run.ID), run.Workspace, run.Branch, string(run.Trigger), run.Targeted, string(run.Status), run.ApplyQueued,
		s.now.UnixMilli(), body)
}

// eraseSpent deletes a plan that can no longer be applied, and private bytes that no job or retry will read. Both hold secrets.
func (s *session) eraseSpent(run *lifecycle.Run) error {
	if run.Status == lifecycle.Queued || run.Status == lifecycle.Running || run.Status == lifecycle.Planned && run.HasPlan {
		return nil
	}
	run.HasPlan = false
	spent := []part{planPart, digestPart}
	if _, _, err := run.Retry(""); err != nil {
		spent = append(spent, privatePart)
	}
	if !s.dialect.postgres { // SQLite would leave the bytes in its free pages
		if err := s.do("PRAGMA secure_delete = ON"); err != nil {
			return err
		}
	}
	for _, kind := range spent {
		if err := s.removePart(run.ID, kind); err != nil {
			return err
		}
	}
	return nil
}

// cancel cancels the runs that a rule picks among those that an SQL condition
// selects in the workspace. The condition only saves reading the others.
func (s *session) cancel(by lifecycle.ID, reason string, rule func(lifecycle.Run) bool, condition string, args ...any) (canceled []lifecycle.ID, err error) {
	runs, err := s.runs(condition+" AND workspace = ?", append(args, s.workspace)...)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if !rule(run) {
			continue
		}
		if run, err = run.Cancel(reason); err != nil {
			return nil, err
		}
		run.CanceledBy = by
		if err := s.save(&run); err != nil {
			return nil, err
		}
		canceled = append(canceled, run.ID)
	}
	return canceled, nil
}
