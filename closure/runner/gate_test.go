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

func TestADestroyIsJudgedAtTheAddressInTheState(t *testing.T) {
	w := enginetest.Applied(t, "tofu", enginetest.Files{"main.tf": `resource "terraform_data" "db" {}`})
	w.Write(enginetest.Files{"main.tf": `
resource "terraform_data" "renamed" {}
moved {
  from = terraform_data.db
  to   = terraform_data.renamed
}`})
	r := runnerFor(t, w)
	keep := runner.Gate{Policies: []runner.PolicyFile{{Name: "policy", Text: []byte(`
version = 2
rule "keep" {
  effect    = "deny"
  addresses = ["terraform_data.db"]
  actions   = ["destroy"]
}`)}}}
	destroy, renamed := closure.Options{Destroy: true}, setOf(t, "terraform_data.renamed")

	_, err := r.Plan(t.Context(), runner.Request{All: true, Options: destroy, Gate: keep})
	require.ErrorIs(t, err, diag.PolicyDenied)

	saved, err := r.Plan(t.Context(), runner.Request{Targets: renamed, Options: destroy, Gate: keep, Save: true})
	require.ErrorIs(t, err, diag.PolicyDenied)
	_, err = r.ApplySpec(t.Context(), saved.Spec, runner.ApplyOptions{Confirm: true})
	require.ErrorIs(t, err, diag.PolicyDenied)

	applied, err := r.Apply(t.Context(), runner.Request{Targets: renamed, Options: destroy, Verify: true}, runner.ApplyOptions{Confirm: true})
	require.NoError(t, err)
	assert.True(t, applied.Committed)
}
