package runner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// failedChecks returns the messages of the assertions that have failed.
func failedChecks(result *runner.Result) (messages []string) {
	for _, d := range result.Diagnostics {
		if d.Summary == "Check block assertion failed" {
			messages = append(messages, d.Detail)
		}
	}
	return messages
}

func TestPendingEvaluatesCheckBlocks(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := newPendingRig(t, engine, enginetest.Files{
			"main.tf": `
				variable "primary" { default = "a" }
				variable "size" { default = "small" }
				resource "terraform_data" "db" {
				  for_each = toset(["a", "b"])
				  input    = each.key
				}
				module "m" {
				  source   = "./m"
				  for_each = { a = "small", b = var.size }
				  size     = each.value
				}`,
			"m/main.tf": `
				variable "size" {}
				resource "terraform_data" "app" { input = var.size }
				check "size" {
				  assert {
				    condition     = terraform_data.app.output == "small"
				    error_message = "too large"
				  }
				}`,
		})
		assert.Empty(t, failedChecks(rig.plan()))
		rig.Write(enginetest.Files{"check.tf.json": `{"check": {"primary": {"assert": [
			{"condition": "${terraform_data.db[var.primary].output == \"a\"}", "error_message": "not the first"}]}}}`})
		assert.Empty(t, failedChecks(rig.plan()))
		rig.requireNothingPlanned()
		assert.NotContains(t, rig.log, "Evaluating check blocks", "they have proofs")

		for range 2 { // one that has failed has none
			result := rig.plan(runner.Var{Name: "primary", Value: "b"})
			assert.Equal(t, []string{"not the first"}, failedChecks(result))
			assert.Equal(t, closure.Size{All: 4}, result.Scope.Size())
		}
		_, err := rig.runner().Plan(t.Context(), runner.Request{Pending: true, Vars: []runner.Var{{Name: "primary", Value: "c"}}})
		require.ErrorContains(t, err, "Invalid index")
	})
}

func TestAPendingApplyEvaluatesCheckBlocksOnItsResult(t *testing.T) {
	rig := applyRigFor(t, "terraform", `
		variable "size" { default = "small" }
		resource "terraform_data" "app" { input = var.size }
		resource "terraform_data" "path" { input = "other.tfstate" }
		check "size" {
		  data "terraform_remote_state" "unread" {
		    backend = "local"
		    config  = { path = terraform_data.path.output }
		  }
		  assert {
		    condition     = terraform_data.app.output == "small"
		    error_message = "too large"
		  }
		}`)
	rig.Write(enginetest.Files{"other.tfstate": `{"version": 4, "lineage": "other"}`})
	rig.Run("apply", "-auto-approve")
	_, err := rig.runner().Plan(t.Context(), runner.Request{Pending: true})
	require.NoError(t, err)

	spec := rig.save(runner.Request{Pending: true, Vars: []runner.Var{{Name: "size", Value: "large"}}})
	result, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
	require.NoError(t, err)
	assert.Equal(t, []string{"too large"}, failedChecks(result))
}

func TestTheDataSourceOfACheckMayNotReadTheSlice(t *testing.T) {
	rig := newPendingRig(t, "terraform", enginetest.Files{"main.tf": `
		variable "name" { default = "main.tf" }
		resource "terraform_data" "app" {}
		check "source" {
		  data "local_file" "own" { filename = "${path.module}/${var.name}" }
		  assert {
		    condition     = length(data.local_file.own.content) > 0
		    error_message = "empty"
		  }
		}`})
	_, err := rig.runner().Plan(t.Context(), runner.Request{Pending: true})
	require.ErrorContains(t, err, "data.local_file.own may read the root module's own files")
}
