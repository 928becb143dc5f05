package plan_test

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
)

func denying(action policy.Action) *policy.Policy {
	return &policy.Policy{Rules: []policy.Rule{{Name: "no", Effect: policy.Deny, Match: policy.Match{Actions: []policy.Action{action}}}}}
}

func TestDeposedObjectOfARealPlan(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": `
variable "fails" { default = false }
resource "terraform_data" "server" {
  triggers_replace = var.fails
  lifecycle { create_before_destroy = true }
  provisioner "local-exec" { command = var.fails ? "exit 1" : "exit 0" }
}`})
		_, err := w.Try("apply", "-auto-approve", "-var=fails=true")
		require.Error(t, err)
		w.Run("untaint", "terraform_data.server")

		// The new object is left alone, so the deposed one is all that the plan touches.
		p := plantest.Parse(t, w.PlanJSON("-var=fails=true"))
		mutations := slices.Collect(p.Mutations())
		require.Len(t, mutations, 1)
		assert.NotEmpty(t, mutations[0].Object().Deposed)
		assert.Equal(t, 1, countOf(p.Summary(), plan.Deleted))
		assert.ErrorContains(t, denying(policy.Destroy).Evaluate(p).Err(0), "(deposed ")
		assert.ErrorContains(t, parity.NoOpOptions{}.Check(p), "(deposed ")

		both := plantest.Parse(t, w.PlanJSON())
		require.Len(t, both.Summary().Changes, 1)
		assert.Equal(t, plan.Replaced, both.Summary().Changes[0].Effect)
		limit := policy.Policy{Limits: []policy.Limit{{Name: "one", Measure: policy.Destroys, Max: 1}}}
		assert.ErrorContains(t, limit.Evaluate(both).Err(0), "destroyed objects is 2")
	})
}

func TestInvocationsOfRealPlans(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t, "terraform", enginetest.Files{"main.tf": `
terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}
variable "token" {
  default   = "PLANTED-token"
  sensitive = true
}
action "local_command" "notify" {
  config {
    command   = "echo"
    arguments = ["ordinary", var.token]
  }
}
resource "terraform_data" "server" {
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.local_command.notify]
    }
  }
}`})
	w.Run("init")
	triggered, invoked := plantest.Parse(t, w.PlanJSON()), plantest.Parse(t, w.PlanJSON("-invoke=action.local_command.notify"))
	for p, trigger := range map[*plan.Plan]string{triggered: "server AfterCreate", invoked: " "} {
		calls := slices.Collect(p.Invocations())
		require.Len(t, calls, 1)
		assert.Equal(t, "action.local_command.notify", calls[0].Address.String())
		assert.Equal(t, trigger, short(calls[0].Trigger)+" "+calls[0].Event)
		assert.Equal(t, `["ordinary", (sensitive value)]`, calls[0].Config().Attr("arguments").String())
		assert.ErrorIs(t, denying(policy.Invoke).Evaluate(p).Err(0), diag.PolicyDenied)
		assert.ErrorContains(t, parity.NoOpOptions{}.Check(p), "notify: invoked")
		redacted, err := p.Redact()
		require.NoError(t, err)
		assert.NotContains(t, string(text(t, redacted)), "PLANTED")
	}
	assert.ErrorContains(t, parity.Compare(triggered, invoked, nil).Err(), "(invocation)")
}

// On each refresh, hashicorp/tls works out again whether a certificate is due for renewal.
func TestAttributeDriftOfARealPlan(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": `
resource "tls_private_key" "key" { algorithm = "ED25519" }
resource "tls_self_signed_cert" "due" {
  private_key_pem       = tls_private_key.key.private_key_pem
  allowed_uses          = []
  validity_period_hours = 1
}
output "due" { value = tls_self_signed_cert.due.ready_for_renewal }`})
		expired := regexp.MustCompile(`("validity_end_time": ?")\d{4}`).ReplaceAllString(string(w.Read("terraform.tfstate")), "${1}2001")
		w.Write(enginetest.Files{"terraform.tfstate": expired})
		p := plantest.Parse(t, w.PlanJSON("-refresh-only"))
		drift := slices.Collect(p.ExplainDrift())
		require.Len(t, drift, 1)
		require.Len(t, drift[0].Attributes, 1)
		assert.Equal(t, "ready_for_renewal: false -> true", drift[0].Attributes[0].String())
		assert.True(t, drift[0].Relevant, "an output reads it")
		assert.Empty(t, slices.Collect(p.Changes()), "reports tell a refresh-only plan by this")

		rule, err := plan.ParseIgnore("tls_self_signed_cert.*:ready_for_renewal")
		require.NoError(t, err)
		assert.Empty(t, slices.Collect(p.ExplainDrift(rule)))
	})
}

// No provider that runs offline normalises values, so the state is made to hold
// what an API that does would have returned.
func TestPerpetualDiffsOfRealPlans(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, enginetest.Files{"main.tf": `
resource "terraform_data" "cased" { input = "Web" }
resource "terraform_data" "dotted" { input = "a.example" }
resource "terraform_data" "ordered" { input = "b,a" }
resource "terraform_data" "formatted" { input = "[1, 2]" }
resource "local_file" "deleted" {
  filename = "deleted.txt"
  content  = "mine"
}`})
		w.Run("init")
		w.Run("plan", "-out=saved")
		applied := plantest.Parse(t, w.Run("show", "-json", "saved"))
		w.Run("apply", "saved")
		normalise := strings.NewReplacer(`"Web"`, `"web"`, `"a.example"`, `"a.example."`, `"b,a"`, `"a,b"`, `"[1, 2]"`, `"[1,2]"`)
		w.Write(enginetest.Files{"terraform.tfstate": normalise.Replace(string(w.Read("terraform.tfstate"))), "deleted.txt": "theirs"})

		var got bytes.Buffer
		for found := range plan.PerpetualDiffs(applied, plantest.Parse(t, w.PlanJSON())) {
			fmt.Fprintln(&got, short(found))
		}
		assert.ElementsMatch(t, []string{
			"local_file.deleted: created again (other-owner)", `cased input: "web" -> "Web" (case)`,
			`dotted input: "a.example." -> "a.example" (trailing-dot)`, `formatted input: "[1,2]" -> "[1, 2]" (json-formatting)`,
			`ordered input: "a,b" -> "b,a" (order)`,
		}, strings.Split(strings.TrimSpace(got.String()), "\n"))
	})
}

func TestAWithheldVariableHidesTheValuesThatItReplaces(t *testing.T) {
	w := enginetest.Applied(t, "terraform", enginetest.Files{"main.tf": `
		variable "token" { default = "hush-default" }
		variable "size" { default = "small" }
		resource "terraform_data" "a" {
		  input = { size = var.size, url = "https://${var.token}@host", env = toset([{ value = "other" }, { value = "x${var.token}" }]) }
		}
		output "token" { value = "is ${var.token}" }`, "terraform.tfvars": `token = "hush-old"`})
	p, err := plan.Parse(w.PlanJSON("-var=token=a-hush-new", "-var=size=large"))
	require.NoError(t, err)
	rule, err := plan.ParseIgnore("var.token")
	require.NoError(t, err)
	printed := afterRedact(t, p.Withhold(rule))
	assert.NotContains(t, printed, "hush")
	assert.Contains(t, printed, `"size":"small"`)
	assert.Contains(t, printed, `"value":"other"`)
}
