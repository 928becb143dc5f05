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
	"github.com/tfclosure/tfclosure/state"
)

// The engines plan no -target that leaves out a pending move, and in a destroy they delete what it names.
func TestADestroyMovesNothingThatSurvives(t *testing.T) {
	const config = `
resource "terraform_data" %q { count = 2 }
resource "terraform_data" "r" {
  count = 2
  lifecycle { replace_triggered_by = [terraform_data.%[1]s[count.index]] }
}
`
	const renamed = "moved {\n from = terraform_data.trigger\n to = terraform_data.renamed\n}"
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": fmt.Sprintf(config, "trigger")})
		request := runner.Request{Targets: setOf(t, "terraform_data.renamed[1]"), Options: closure.Options{Destroy: true}, Verify: true}
		w.Write(enginetest.Files{"main.tf": fmt.Sprintf(config, "renamed") + renamed})
		before := stateAt(t, w.Path("terraform.tfstate"))
		_, err := runnerFor(t, w).Apply(t.Context(), request, confirmed)
		require.NoError(t, err)
		after := stateAt(t, w.Path("terraform.tfstate"))
		assert.Equal(t, "[terraform_data.r[0] terraform_data.trigger[0]]", fmt.Sprint(after.Inventory()))
		assert.Len(t, state.Diff(before, after), 2)
	})
}

// The local value is evaluated for both keys, and fails on the old value of the one that the target does not read.
func TestAnInstanceThatTheEngineFailsWithoutIsTakenIn(t *testing.T) {
	const config = `
resource "terraform_data" "pointer" {
  count = 3
  input = %q
}
locals { found = [for i in [0, 1] : { %[1]s = true }[terraform_data.pointer[i].input]] }
resource "terraform_data" "app" { input = local.found[0] }`
	w := enginetest.Applied(t, "tofu", enginetest.Files{"main.tf": fmt.Sprintf(config, "old")})
	w.Write(enginetest.Files{"main.tf": fmt.Sprintf(config, "new")})
	result := verified(t, w, "terraform_data.app")
	assert.Equal(t, "terraform_data.app, terraform_data.pointer[0], terraform_data.pointer[1]", result.Scope.Write().String())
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
