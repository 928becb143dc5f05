package runner_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/scenario"
)

func destroying(t *testing.T, targets ...string) runner.Request {
	request := instancesOf(t, targets...)
	request.Destroy = true
	return request
}

func TestADestroyWaitsForAnEditThatTakesAUserAway(t *testing.T) {
	const config = `
resource "terraform_data" "db" {
  for_each = toset(["old", "new"])
  input    = "owned by team ${each.key}"
}
resource "terraform_data" "app" { input = sensitive("postgres://${terraform_data.db[%q].id}:5432") }
variable "sound" { default = true }
resource "terraform_data" "bystander" {
  input = { note = "as old as any", size = %d, db = terraform_data.db["new"].id }
  lifecycle {
    postcondition {
      condition     = var.sound || self.input.note == ""
      error_message = "No."
    }
  }
}`
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": fmt.Sprintf(config, "old", 1)})
		w.Write(enginetest.Files{"main.tf": fmt.Sprintf(config, "new", 2)})
		r, request := runnerFor(t, w), destroying(t, `terraform_data.db["old"]`)
		_, err := r.Apply(t.Context(), request, confirmed)
		require.ErrorIs(t, err, diag.Unproven)
		assert.ErrorContains(t, err, "terraform_data.app still has a value")
		assert.NotContains(t, err.Error(), "bystander", "it has a word of the database by chance, and keeps it")

		w.Write(enginetest.Files{"terraform.tfvars": "sound = false"})
		_, err = r.Plan(t.Context(), request)
		assert.ErrorContains(t, err, "terraform_data.app still has a value", "the ID shows that without a plan")

		_, err = r.Apply(t.Context(), instancesOf(t, "terraform_data.app"), confirmed)
		require.NoError(t, err)
		_, err = r.Apply(t.Context(), request, confirmed)
		require.NoError(t, err)
		assert.Equal(t, `[terraform_data.app terraform_data.bystander terraform_data.db["new"]]`, fmt.Sprint(stateAt(t, w.Path("terraform.tfstate")).Inventory()))
	})
}

func TestADestroyOfSomeInstancesWaitsForTheirNewProvider(t *testing.T) {
	t.Parallel()
	const config = `
provider "terraform" {}
provider "terraform" { alias = "other" }
resource "terraform_data" "r" {
  count    = 2
  provider = %s
}`
	w := enginetest.Applied(t, "terraform", enginetest.Files{"main.tf": fmt.Sprintf(config, "terraform")})
	w.Write(enginetest.Files{"main.tf": fmt.Sprintf(config, "terraform.other")})
	r := runnerFor(t, w)
	_, err := r.Plan(t.Context(), destroying(t, "terraform_data.r[0]"))
	assert.ErrorIs(t, err, diag.Unproven)
	_, err = r.Plan(t.Context(), destroying(t, "terraform_data.r[0]", "terraform_data.r[1]"))
	assert.NoError(t, err, "no instance is left to the new provider")
}

func TestADestroyDeepInAModuleThatLosesCountHasTheEnginesAddresses(t *testing.T) {
	const call = "module \"outer\" {\n  source = \"./outer\"\n  %s\n}"
	for name, beside := range map[string]string{"a resource beside it": `resource "terraform_data" "r" {}`, "none": ""} {
		t.Run(name, func(t *testing.T) {
			enginetest.Each(t, func(t *testing.T, engine string) {
				w := enginetest.Applied(t, engine, enginetest.Files{
					"main.tf":       fmt.Sprintf(call, "count = 1"),
					"outer/main.tf": `module "inner" { source = "../inner" }` + "\n" + beside,
					"inner/main.tf": `resource "terraform_data" "r" {}`,
				})
				w.Write(enginetest.Files{"main.tf": fmt.Sprintf(call, "")})
				request := destroying(t, "module.outer.module.inner")
				request.Verify = true
				result, err := runnerFor(t, w).Apply(t.Context(), request, confirmed)
				require.NoError(t, err)
				assert.Len(t, scenario.Observe(result.Plan).Changes, 1)
				assert.NotContains(t, string(w.Read("terraform.tfstate")), "inner")
				assert.NotContains(t, string(w.Read("terraform.tfstate")), "tfclosure_nothing")
			})
		})
	}
}
