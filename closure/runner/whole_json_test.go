package runner_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan"
)

func sectionsOf(t *testing.T, p *plan.Plan) (sections map[string]json.RawMessage) {
	var text bytes.Buffer
	_, err := p.WriteTo(&text)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text.Bytes(), &sections))
	return sections
}

func TestWholeJSONIsThatOfATargetedPlan(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{
			"main.tf": `
variable "size" { default = 1 }
module "m" {
  source   = "./m"
  for_each = toset(["a", "b"])
}
data "terraform_remote_state" "peer" {
  backend = "local"
  config  = { path = "m/empty.json" }
}
resource "terraform_data" "app" {
  triggers_replace = data.terraform_remote_state.peer.backend
  input = var.size
  lifecycle {
    precondition {
      condition     = var.size > 0
      error_message = "No."
    }
  }
}
resource "terraform_data" "other" {
  lifecycle {
    postcondition {
      condition     = self.id != ""
      error_message = "No."
    }
  }
}
output "fixed" { value = "x" }
output "app" { value = terraform_data.app.input }
output "other" { value = terraform_data.other.id }`,
			"m/empty.json": `{"version":4,"lineage":"x","serial":1}`,
			"m/main.tf":    `resource "terraform_data" "r" { input = "<m>" }`,
		})
		w.Write(enginetest.Files{"terraform.tfvars": "size = 2"})
		var want map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(w.PlanJSON("-target=terraform_data.app", `-target=module.m["a"]`), &want))

		l, db, err := ledgerdb.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"))
		require.NoError(t, err)
		defer db.Close()
		r, err := runner.New(t.Context(), runner.Options{Dir: w.Dir, Engine: w.Engine, Ledger: l})
		require.NoError(t, err)
		request := runner.Request{Targets: setOf(t, "terraform_data.app", `module.m["a"]`), Save: true}
		sliced, err := r.Plan(t.Context(), request)
		require.NoError(t, err)
		assert.JSONEq(t, "false", string(sectionsOf(t, sliced.Plan)["complete"]))
		assert.NotContains(t, string(sectionsOf(t, sliced.Plan)["configuration"]), "terraform_data.other")

		bundle, err := r.Bundle(t.Context(), sliced.Run.ID)
		require.NoError(t, err)
		whole, err := r.WholePlan(t.Context(), bundle)
		require.NoError(t, err)
		got := sectionsOf(t, whole)
		delete(want, "timestamp")
		want["complete"] = json.RawMessage("false") // OpenTofu does not say
		for name, section := range want {
			assert.JSONEq(t, string(section), string(got[name]), name)
		}
		assert.Len(t, got, len(want)+1)

		// The engine's -target refuses to leave out a move.
		w.Write(enginetest.Files{"m/main.tf": "resource \"terraform_data\" \"s\" { input = \"<m>\" }\nmoved {\n from = terraform_data.r\n to = terraform_data.s\n}"})
		result, err := r.Plan(t.Context(), runner.Request{Targets: setOf(t, "terraform_data.app"), WholeJSON: true})
		require.NoError(t, err)
		assert.Contains(t, string(sectionsOf(t, result.Plan)["prior_state"]), "terraform_data.other")
		assert.Len(t, result.Plan.Summary().Changes, 1)
		assert.Empty(t, result.Plan.Summary().Other)
	})
}

func TestWholeJSONOfWhatIsPendingListsAllThatTheFullPlanDoes(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := newPendingRig(t, engine, enginetest.Files{
			"main.tf": `
module "m" {
  source   = "./m"
  for_each = { a = "small", b = "same" }
  size     = each.value
}
resource "terraform_data" "secret" {
  count = 2
  input = { key = sensitive("k"), of = module.m["b"].id }
}
output "id" { value = terraform_data.secret[0].id }
output "hidden" {
  value     = terraform_data.secret[1].input
  sensitive = true
}`,
			"m/main.tf": `
variable "size" {}
resource "terraform_data" "r" { input = var.size }
resource "terraform_data" "fixed" {}
output "id" { value = terraform_data.fixed.id }`,
		})
		rig.plan()
		rig.replace("main.tf", "small", "large")
		var want map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(rig.PlanJSON("-refresh=false"), &want))
		result, err := rig.runner().Plan(t.Context(), runner.Request{Pending: true, WholeJSON: true})
		require.NoError(t, err)
		require.Less(t, result.Scope.Size().Write+result.Scope.Size().Read, 3)
		for _, name := range []string{"planned_values", "resource_changes", "output_changes"} {
			assert.Equal(t, elementsOf(want[name]), elementsOf(sectionsOf(t, result.Plan)[name]), name)
		}
	})
}

// elementsOf lists the parts of a JSON value in one order, since the engines' own varies.
func elementsOf(text json.RawMessage) (parts []string) {
	var list []json.RawMessage
	var object map[string]json.RawMessage
	switch {
	case json.Unmarshal(text, &list) == nil:
		for _, element := range list {
			parts = append(parts, fmt.Sprint(elementsOf(element)))
		}
	case json.Unmarshal(text, &object) == nil:
		for name, member := range object {
			parts = append(parts, fmt.Sprint(name, elementsOf(member)))
		}
	default:
		parts = []string{string(text)}
	}
	slices.Sort(parts)
	return parts
}
