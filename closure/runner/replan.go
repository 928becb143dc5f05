package runner

import (
	"cmp"
	"context"

	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

// replan serves a saved plan after another entry of a file has changed. The engines read the file again in the apply,
// and may then fail half-way. So the same objects are planned again, and that plan is taken if it is the one that was reviewed.
func (r *run) replan(ctx context.Context, c candidate) error {
	if err := r.checkFresh(ctx, c); err != nil {
		return err
	}
	r.report.step(Planning, "A file has changed elsewhere, so the plan is checked again")
	spec := c.saved.Spec
	q := Request{Excludes: spec.Excludes, Options: spec.Options, RefreshOnly: spec.RefreshOnly, NoRefresh: c.saved.NoRefresh, Save: true}
	q.AllowMissing, q.WithDependents = true, false
	if q.Excludes.Len() == 0 {
		q.Targets = spec.Write
	}
	var outputs []string
	for output := range c.plan.Outputs() {
		outputs = append(outputs, output.Name())
	}
	outcome, err := r.planAgain(ctx, c, r.planner(q, r.report), outputs)
	if err != nil {
		return err
	}
	everything := func(target.Address) bool { return true }
	if differences := (parity.Options{Covers: everything, EveryOutput: true, AllowEmpty: true, Unredacted: true}).Compare(c.plan, outcome.Plan).Err(); differences != nil {
		return diag.Errorf(diag.StaleSpec, "the plan is stale: a file that it read has changed, and the engine now plans otherwise").
			WithDetail(differences.Error()).WithFix("plan again")
	}
	c.saved.Files = *outcome.Files
	return nil
}

// planAgain plans from the latest inputs, for a check of a saved plan. Its error is redacted.
func (r *run) planAgain(ctx context.Context, c candidate, p planner.Planner, outputs []string) (planner.Outcome, error) {
	in, err := r.setup.Inputs(ctx)
	if err != nil {
		return planner.Outcome{}, err
	}
	outcome, err := p.PlanWith(ctx, in, outputs)
	return outcome, r.redactor(cmp.Or(outcome.Errored, c.plan)).err(err)
}
