package ledger

import (
	"context"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// Prune deletes the stored plans and logs of the workspace's runs that have not
// changed for the given time, and returns how many runs had any. A planned run
// that loses its plan is canceled. Private bytes go too, unless a retry could
// still need them. Queued and running runs are left alone, and the record, the
// changes and the drift report of every run stay.
func (l *Ledger) Prune(ctx context.Context, workspace string, age time.Duration) (pruned int, err error) {
	if age < 0 {
		return 0, diag.Errorf(diag.Usage, "the age to prune at is negative")
	}
	old := "workspace = ? AND status NOT IN ('queued', 'running') AND updated + ? <= " + l.dialect.nowMillis
	var runs []lifecycle.Run
	err = l.current(ctx, func(s *session) {
		runs = s.runs(old+` AND id IN (SELECT run FROM tfclosure_chunks WHERE kind IN ('plan', 'log', 'private'))`,
			workspaceName(workspace), age.Milliseconds())
	})
	// One run at a time, so that leases and claims are not kept waiting.
	for i := 0; i < len(runs) && err == nil; i++ {
		var had bool
		err = l.update(ctx, workspace, func(s *session) {
			run, isStillOld := first(s.runs(old+" AND id = ?", s.workspace, age.Milliseconds(), string(runs[i].ID)))
			had = isStillOld && s.prune(run)
		})
		if had && err == nil {
			pruned++
		}
	}
	return pruned, err
}

func (s *session) prune(run lifecycle.Run) (had bool) {
	s.eraseUnretriable(run)
	deleted := s.do("DELETE FROM tfclosure_chunks WHERE run = ? AND kind IN ('plan', 'digest', 'log')", string(run.ID))
	if !run.HasPlan {
		return deleted > 0
	}
	if run.HasPlan = false; run.Status == lifecycle.Planned {
		run = s.allowed(run.Cancel("its plan was pruned"))
	}
	s.save(run)
	return true
}
