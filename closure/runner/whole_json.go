package runner

import (
	"context"

	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// WholePlan returns a bundle's plan with the JSON that Request.WholeJSON gives. Unless the plan
// was made with that, it needs the root module and the engine, and refuses a plan that is stale.
func (r *Runner) WholePlan(ctx context.Context, b *Bundle) (*plan.Plan, error) {
	b, err := r.Decrypt(ctx, b)
	if err != nil {
		return nil, err
	}
	saved, sliced := b.saved, planJSONOf(b.saved)
	if !planner.IsSliced(sliced) {
		return b.plan, nil
	}
	return withinModule(ctx, r, r.renewing(saved, nil), func(ctx context.Context, run *run) (*plan.Plan, error) {
		if _, err := saved.CheckSetting(run.setup); err != nil {
			return nil, err
		}
		text, err := planner.WholeJSON(ctx, run.setup, sliced, saved.Spec.Write.Union(saved.Spec.Read), saved.HasEveryChange)
		if err != nil {
			return nil, run.redactor(b.plan).err(err)
		}
		return plan.Parse(text)
	})
}

// planJSONOf corrects the JSON of a scoped plan that an earlier release has stored as the engine wrote it.
func planJSONOf(saved *journal.Saved) []byte {
	if saved.Spec.Covers(target.Address{}) || planner.SaysIncomplete(saved.PlanJSON) {
		return saved.PlanJSON
	}
	return planner.MarkSliced(saved.PlanJSON)
}
