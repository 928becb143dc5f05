package ledger

import (
	"context"
	"strconv"

	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// Run returns one run. If there is none, the error matches diag.RunNotFound.
func (l *Ledger) Run(ctx context.Context, id lifecycle.ID) (run lifecycle.Run, err error) {
	err = l.current(ctx, func(s *session) { run = s.withChanges(s.run(id)) })
	return run, err
}

// Filter selects runs. A field that is left empty selects all, Workspace too.
type Filter struct {
	Workspace string
	Branch    string
	Status    lifecycle.Status
	Trigger   lifecycle.Trigger
	Limit     int
}

// Runs returns the runs that match, newest first.
func (l *Ledger) Runs(ctx context.Context, filter Filter) ([]lifecycle.Run, error) {
	condition := "1 = 1"
	var args []any
	for _, field := range []struct{ column, value string }{
		{"workspace", filter.Workspace}, {"branch", filter.Branch},
		{"status", string(filter.Status)}, {"started_by", string(filter.Trigger)},
	} {
		if err := checkName("filter", field.value); err != nil {
			return nil, err
		}
		if field.value != "" {
			condition += " AND " + field.column + " = ?"
			args = append(args, field.value)
		}
	}
	condition += " ORDER BY seq DESC"
	if filter.Limit > 0 {
		condition += " LIMIT " + strconv.Itoa(filter.Limit)
	}
	return l.find(ctx, condition, args...)
}

// NextPlan returns the workspace's oldest queued run, drift runs included, and
// reports whether there is one. Take it with [Ledger.Start].
func (l *Ledger) NextPlan(ctx context.Context, w lifecycle.Workspace) (lifecycle.Run, bool, error) {
	runs, err := l.find(ctx, "status = 'queued' AND workspace = ? ORDER BY seq LIMIT 1", workspaceName(w.Name))
	run, found := first(runs)
	return run, found, err
}

// NextApply returns the workspace's oldest run that is queued for apply and passes
// the gate, and reports whether there is one. Take it with [Ledger.Claim].
func (l *Ledger) NextApply(ctx context.Context, w lifecycle.Workspace) (lifecycle.Run, bool, error) {
	runs, err := l.find(ctx, "status = 'planned' AND workspace = ? AND apply_queued ORDER BY seq", workspaceName(w.Name))
	for _, run := range runs {
		if len(w.Gate(run)) == 0 {
			return run, true, nil
		}
	}
	return lifecycle.Run{}, false, err
}

func (l *Ledger) find(ctx context.Context, condition string, args ...any) (runs []lifecycle.Run, err error) {
	err = l.current(ctx, func(s *session) {
		runs = s.runs(condition, args...)
		for i, run := range runs {
			runs[i] = s.withChanges(run)
		}
	})
	if err != nil {
		return nil, err
	}
	return runs, nil
}
