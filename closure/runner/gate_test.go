package runner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

func TestPlanGivesTheGatesVerdict(t *testing.T) {
	w := enginetest.Applied(t, "tofu", enginetest.Files{"main.tf": `resource "terraform_data" "db" {}`})
	r := runnerFor(t, w)
	request := runner.Request{Targets: setOf(t, "terraform_data.db"), Options: closure.Options{Destroy: true}}

	request.Gate = runner.Gate{Policies: []runner.PolicyFile{{Name: "policy", Text: []byte("version = 2\ndefault = \"deny\"")}}}
	denied, err := r.Plan(t.Context(), request)
	require.ErrorIs(t, err, diag.PolicyDenied)
	assert.False(t, denied.Plan.IsNoOp(), "the plan comes with the verdict")

	request.Gate = runner.Gate{Approvals: 1}
	_, err = r.Plan(t.Context(), request)
	require.ErrorIs(t, err, diag.NeedsApproval)

	request.Save = true
	_, err = r.Plan(t.Context(), request)
	require.NoError(t, err, "a saved plan waits for its approvals")
}
