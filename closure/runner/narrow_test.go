package runner_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

func TestADestroyThatCannotBeRefreshedAloneNamesTheWayOut(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, enginetest.Files{
			"main.tf": "module \"m\" {\n source = \"./m\"\n count = 2\n}",
			"m/main.tf": `
resource "terraform_data" "trigger" {}
resource "terraform_data" "r" {
  lifecycle { replace_triggered_by = [terraform_data.trigger] }
}`,
		})
		w.Run("get")
		w.Run("apply", "-auto-approve")
		request := runner.Request{Excludes: setOf(t, "module.m[1].terraform_data.trigger"), Options: closure.Options{Destroy: true}}
		_, err := planWith(t, w, runner.Options{}, request)
		require.ErrorIs(t, err, diag.Unproven)
		require.ErrorContains(t, err, "Request.NoRefresh")

		request.NoRefresh = true
		result, err := planWith(t, w, runner.Options{}, request)
		require.NoError(t, err)
		assert.Len(t, slices.Collect(result.Plan.Mutations()), 3)
	})
}

func TestAReadThatWaitsForAnotherModuleInstance(t *testing.T) {
	const environments = `
module "env" {
  source   = "./env"
  for_each = { dev = %q, prod = %q }
  release  = each.value
}`
	for name, waits := range map[string]struct{ call, data string }{
		"the call depends on it": {call: "depends_on = [module.net]"},
		"a condition":            {data: "lifecycle {\n postcondition {\n condition = self.backend != \"\"\n error_message = \"Never.\"\n }\n}"},
	} {
		t.Run(name, func(t *testing.T) {
			enginetest.Each(t, func(t *testing.T, engine string) {
				w := enginetest.New(t, engine, enginetest.Files{
					"main.tf":    fmt.Sprintf(environments, "v1", "v1"),
					"other.json": `{"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "other", "outputs": {}, "resources": []}`,
					"env/main.tf": fmt.Sprintf(`
variable "release" {}
module "net" {
  source  = "../net"
  release = var.release
}
module "app" {
  source = "../app"
  net    = module.net.id
  %s
}`, waits.call),
					"net/main.tf": `
variable "release" {}
resource "terraform_data" "net" { input = var.release }
output "id" { value = terraform_data.net.id }`,
					"app/main.tf": fmt.Sprintf(`
variable "net" {}
data "terraform_remote_state" "other" {
  backend  = "local"
  config   = { path = "other.json" }
  defaults = { net = var.net }
  %s
}
resource "terraform_data" "app" { input = data.terraform_remote_state.other.outputs.net }`, waits.data),
				})
				w.Run("get")
				w.Run("apply", "-auto-approve")
				const dev = `module.env["dev"]`

				w.Write(enginetest.Files{"main.tf": fmt.Sprintf(environments, "v2", "v2")})
				assert.Equal(t, setOf(t, dev), verified(t, w, dev).Scope.Write(), "its own change defers the read too")

				w.Write(enginetest.Files{"main.tf": fmt.Sprintf(environments, "v1", "v2")})
				for _, request := range []runner.Request{{Targets: setOf(t, dev)}, {Excludes: setOf(t, `module.env["prod"]`)}} {
					_, err := planWith(t, w, runner.Options{}, request)
					require.ErrorIs(t, err, diag.Unproven)
					require.ErrorContains(t, err, "the full plan defers "+dev+".module.app.data.terraform_remote_state.other")

					request.Unsafe = true
					result, err := planWith(t, w, runner.Options{}, request)
					require.NoError(t, err)
					assert.Empty(t, slices.Collect(result.Plan.Mutations()))
				}
			})
		})
	}
}
