package lifecycle

import "github.com/tfclosure/tfclosure/diag"

// Gate returns all that still keeps a run from being applied, so an empty list
// lets it pass. The codes are [diag.IllegalTransition] for a run that is not
// planned, and otherwise [diag.PlanNotStored], [diag.PolicyDenied] and
// [diag.NeedsApproval].
func (w Workspace) Gate(r Run) diag.List {
	if r.Status != Planned || r.isDrift() {
		return diag.List{(&TransitionError{Run: r, step: "applied"}).diagnostic()}
	}
	var missing diag.List
	if !r.HasPlan {
		missing = append(missing, r.planNotStored())
	}
	approvals := len(distinct(r.Approvers))
	missing = append(missing, diag.From(w.Policy.EvaluateSummary(r.Changes).Err(approvals))...)
	if approvals < w.RequiredApprovals {
		missing = append(missing,
			diag.Errorf(diag.NeedsApproval, "run %s has %d of the %d approvals that the workspace requires", r.ID, approvals, w.RequiredApprovals).
				WithFix("have %d more approve it", w.RequiredApprovals-approvals))
	}
	return missing
}

func (r Run) planNotStored() diag.Diagnostic {
	return diag.Errorf(diag.PlanNotStored, "run %s has no stored plan", r.ID).WithFix("plan again, and save the plan")
}
