package runner

import (
	"errors"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/plan/policy"
)

// Judge returns the policy's findings about the result's plan, and as the
// error what stands in the way of its apply: diag.PolicyDenied or diag.NeedsApproval.
func (r *Result) Judge(rules lifecycle.Workspace) (policy.Result, error) {
	if r.Plan == nil {
		return policy.Result{}, diag.Errorf(diag.PolicyDenied, "there is no plan to judge")
	}
	summary := r.Plan.Summary()
	if r.Spec != nil { // it has the cascades as they were proven when the plan was made
		summary = r.Spec.Changes
	}
	verdict := rules.Policy.For(r.Plan).EvaluateSummary(summary)
	approvals := len(r.Run.Approvers)
	err := verdict.Err(approvals)
	if approvals < rules.RequiredApprovals {
		err = errors.Join(err, diag.Errorf(diag.NeedsApproval, "the plan has %d of the %d approvals that its gate asks for", approvals, rules.RequiredApprovals))
	}
	return verdict, err
}

// verdict is the gate's answer to a plan that has just been made.
func (r *Runner) verdict(result *Result, q Request) error {
	rules := q.Gate.Tighten(r.options.Workspace)
	if rules.Policy == nil && q.Gate.IsZero() {
		return nil
	}
	_, err := result.Judge(rules)
	// Approvals are given after the plan. One that is saved can wait for them, and one that changes nothing needs none.
	changesNothing := result.Plan.IsNoOp() && (!q.RefreshOnly || !hasDrift(result))
	if !errors.Is(err, diag.PolicyDenied) && (q.Save || q.Gate.IsZero() || changesNothing) {
		return nil
	}
	return err
}

func hasDrift(result *Result) bool {
	for range result.Plan.ExplainDrift() {
		return true
	}
	return false
}
