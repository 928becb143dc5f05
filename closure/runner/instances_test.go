package runner_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/scenario"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

const tenantsConfig = `
locals { tenants = yamldecode(file("tenants.yaml")) }
resource "terraform_data" "db" {
  for_each         = local.tenants
  triggers_replace = each.value
}
resource "terraform_data" "dns" {
  for_each = local.tenants
  input    = terraform_data.db[each.key].id
}
resource "terraform_data" "cache" {
  for_each = local.tenants
  lifecycle { replace_triggered_by = [terraform_data.db[each.key]] }
}`

var confirmed = runner.ApplyOptions{Confirm: true}

func instancesOf(t *testing.T, targets ...string) runner.Request {
	return runner.Request{Targets: setOf(t, targets...)}
}

func TestTwoTenantsArePlannedAtOnceAndBothApplied(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": tenantsConfig, "tenants.yaml": "{a: 1, b: 1, c: 1}"})
		w.Write(enginetest.Files{"tenants.yaml": "{a: 2, b: 2, c: 2}"})
		l, closer, err := ledgerdb.Open(t.Context(), w.Path("../../ledger.db"))
		require.NoError(t, err)
		t.Cleanup(func() { _ = closer.Close() })
		rules := lifecycle.Workspace{Name: "tenants"}
		r, err := runner.New(t.Context(), runner.Options{Dir: w.Dir, Engine: engine, Ledger: l, Workspace: rules})
		require.NoError(t, err)
		var specs []*closure.Spec
		for _, key := range []string{"a", "b"} {
			request := instancesOf(t, fmt.Sprintf("terraform_data.dns[%q]", key))
			request.Save = true
			result, err := r.Plan(t.Context(), request)
			require.NoError(t, err)
			assert.Equal(t, strings.ReplaceAll(`terraform_data.cache[K], terraform_data.db[K], terraform_data.dns[K]`, "K", `"`+key+`"`), result.Spec.Write.String())
			specs = append(specs, result.Spec)
		}
		_, conflicts := specs[0].Reservation.Conflict(specs[1].Reservation)
		assert.False(t, conflicts)
		for _, spec := range specs {
			_, err := r.ApplySpec(t.Context(), spec, confirmed)
			require.NoError(t, err)
		}
		assert.Equal(t, map[string]string{
			`terraform_data.db["c"]`: "delete,create", `terraform_data.cache["c"]`: "delete,create", `terraform_data.dns["c"]`: "update",
		}, scenario.Observe(fullPlan(t, w)).Changes)
	})
}

func TestASavedDestroyOfOneTenantSparesTheOthers(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": tenantsConfig, "tenants.yaml": "{a: 1, b: 1}"})
		request := instancesOf(t, `terraform_data.db["a"]`)
		request.Destroy, request.NoWiden = true, true
		_, err := runnerFor(t, w).Apply(t.Context(), request, confirmed)
		require.NoError(t, err)
		assert.Equal(t, `[terraform_data.cache["b"] terraform_data.db["b"] terraform_data.dns["b"]]`, fmt.Sprint(stateAt(t, w.Path("terraform.tfstate")).Inventory()))
	})
}

// A counted module cannot be cut, and its output fails without the other instance's object.
func TestADestroyInACountedModuleSparesItsOtherInstances(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{
			"main.tf": `
resource "terraform_data" "disk" { count = 2 }
module "m" {
  source = "./m"
  count  = 2
  disk   = terraform_data.disk[count.index].id
}
resource "terraform_data" "user" { input = module.m[1].id }`,
			"m/main.tf": `
variable "disk" {}
resource "terraform_data" "r" {
  count = 1
  input = var.disk
}
output "id" { value = terraform_data.r[0].id }`,
		})
		before := stateAt(t, w.Path("terraform.tfstate"))
		request := instancesOf(t, "terraform_data.disk[1]")
		request.Destroy, request.NoWiden = true, true
		_, err := runnerFor(t, w).Apply(t.Context(), request, confirmed)
		require.NoError(t, err)
		after := stateAt(t, w.Path("terraform.tfstate"))
		assert.Equal(t, "[terraform_data.disk[0] module.m[0].terraform_data.r[0]]", fmt.Sprint(after.Inventory()))
		assert.Len(t, state.Diff(before, after), 3, "the survivors keep their recorded dependencies")
	})
}

func TestAnExcludedInstanceIsNotRefreshed(t *testing.T) {
	for name, repetition := range map[string]struct{ argument, key, broken, good string }{
		"for_each": {`for_each = toset(["0", "1"])`, "each.key", `["0"]`, `["1"]`},
		"count":    {`count = 2`, "count.index", `[0]`, `[1]`},
	} {
		t.Run(name, func(t *testing.T) {
			w := enginetest.Applied(t, "terraform", enginetest.Files{"main.tf": fmt.Sprintf(`
variable "text" { default = "one" }
resource "local_file" "node" {
  %s
  filename = "${%s}/f"
  content  = var.text
}`, repetition.argument, repetition.key)})
			require.NoError(t, os.Remove(w.Path("0/f")))
			require.NoError(t, os.Mkdir(w.Path("0/f"), 0o755)) // its refresh now fails
			request := runner.Request{Excludes: setOf(t, "local_file.node"+repetition.broken), Vars: []runner.Var{{Name: "text", Value: "two"}}}
			result, err := planWith(t, w, runner.Options{}, request)
			require.NoError(t, err)
			assert.Equal(t, map[string]string{"local_file.node" + repetition.good: "delete,create"}, scenario.Observe(result.Plan).Changes)
			assert.Equal(t, request.Excludes, result.Scope.Excluded())
		})
	}
}

// The engine evaluates the whole local value, so it touches instances that the target does not read.
func TestInstancesThatAreOnlyTouchedAreNotPlanned(t *testing.T) {
	const config = tenantsConfig + `
locals { ids = { for key in keys(local.tenants) : key => terraform_data.db[key].id } }
resource "terraform_data" "app" { input = local.ids["a"] }`
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": config, "tenants.yaml": "{a: 1, b: 1}"})
		w.Write(enginetest.Files{"tenants.yaml": "{a: 2, b: 2, new: 1}"})
		request := instancesOf(t, "terraform_data.app")
		request.Verify = true
		result, err := runnerFor(t, w).Apply(t.Context(), request, confirmed)
		require.NoError(t, err)
		assert.Equal(t, `terraform_data.app, terraform_data.cache["a"], terraform_data.db["a"], terraform_data.db["new"]`, result.Scope.Write().String())
		assert.Contains(t, result.Scope.Why(target.MustParse(`terraform_data.db["new"]`)).Detail, "the state lacks it")
	})
}

// The counted resource makes the plan need -target, under which the engines drop an output unless all behind it is targeted.
func TestChangedByValuePlansAnOutputThatReadsABlockWithoutInstances(t *testing.T) {
	const config = `
resource "terraform_data" "node" {
  count = 2
  input = [%d, 0][count.index]
}
resource "terraform_data" "off" { count = 0 }
output "off" { value = try(terraform_data.off[0].id, %[1]d) }`
	w := enginetest.New(t, "tofu", enginetest.Files{"main.tf": fmt.Sprintf(config, 1)})
	w.Commit()
	w.Run("apply", "-auto-approve")
	w.Write(enginetest.Files{"main.tf": fmt.Sprintf(config, 2)})
	result, err := planWith(t, w, runner.Options{}, runner.Request{ChangedSince: "HEAD"})
	require.NoError(t, err)
	assert.Equal(t, "terraform_data.node[0]", result.Scope.Write().String())
	assert.Equal(t, map[string]string{"off": "update"}, scenario.Observe(result.Plan).Outputs)
}

// The counted resource makes the plan need -target, under which the engines drop an output that reads no resource.
func TestAnOutputThatReadsNoResourceLeavesTheSliceCut(t *testing.T) {
	const config = `
resource "terraform_data" "node" {
  count = 2
  input = [%d, 0][count.index]
}
output "one" { value = %[1]d == 1 ? [] : tolist(["a"]) }
output "text" {
  value     = <<-EOT
    %[1]d
  EOT
  sensitive = true
}
`
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, enginetest.Files{"main.tf": fmt.Sprintf(config, 1)})
		w.Commit()
		w.Run("apply", "-auto-approve")
		w.Write(enginetest.Files{"main.tf": fmt.Sprintf(config, 2) + `output "late" { value = uuid() }`})
		result, err := runnerFor(t, w).Apply(t.Context(), runner.Request{ChangedSince: "HEAD", Verify: true}, confirmed)
		require.NoError(t, err)
		assert.Len(t, slices.Collect(result.Plan.Changes()), 1, "the other instance is not planned")
		assert.Equal(t, map[string]string{"late": "update"}, scenario.Observe(fullPlan(t, w)).Outputs)
	})
}

func TestADataSourceThatGainsCountMovesAsInTheFullPlan(t *testing.T) {
	const config = `
resource "terraform_data" "a" { input = %d }
resource "terraform_data" "reader" { input = data.terraform_remote_state.fixed%s.outputs }
data "terraform_remote_state" "deferred" {
  %[3]s
  backend  = "local"
  config   = { path = "other.json" }
  defaults = { v = terraform_data.a.output }
}
data "terraform_remote_state" "fixed" {
  %[3]s
  backend = "local"
  config  = { path = "other.json" }
}`
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": fmt.Sprintf(config, 1, "", ""), "other.json": `{"version": 4, "serial": 1, "lineage": "other"}`})
		w.Write(enginetest.Files{"main.tf": fmt.Sprintf(config, 2, "[0]", "count = 2")})
		request := runner.Request{Targets: setOf(t, "data.terraform_remote_state.deferred[0]"), Verify: true}
		result, err := planWith(t, w, runner.Options{}, request)
		require.NoError(t, err)
		read, _ := result.Plan.Change(target.Object{Address: target.MustParse("data.terraform_remote_state.deferred[0]")})
		previous, _ := read.PreviousAddress()
		assert.Equal(t, "data.terraform_remote_state.deferred", previous.String())

		onlyReads := instancesOf(t, "terraform_data.reader")
		onlyReads.NoWiden = true
		_, err = planWith(t, w, runner.Options{}, onlyReads)
		require.NoError(t, err)

		excludes := runner.Request{Excludes: setOf(t, "data.terraform_remote_state.deferred[1]"), Verify: true}
		result, err = planWith(t, w, runner.Options{}, excludes)
		require.NoError(t, err)
		assert.False(t, result.Scope.Covers(target.MustParse("data.terraform_remote_state.deferred[0]")), "a move happens at both ends or not at all")
	})
}

func TestChangedBlocksFromTheCaller(t *testing.T) {
	const config = `
resource "terraform_data" "a" { input = %d }
resource "terraform_data" "b" { input = terraform_data.a.output }
resource "terraform_data" "unrelated" {}`
	w := enginetest.New(t, "tofu", enginetest.Files{"main.tf": fmt.Sprintf(config, 1)})
	w.Run("apply", "-auto-approve")
	nothing, err := planWith(t, w, runner.Options{}, runner.Request{Changed: &closure.Changes{}})
	require.NoError(t, err)
	assert.Zero(t, nothing.Scope.Write().Len())

	w.Write(enginetest.Files{"main.tf": fmt.Sprintf(config, 2)})
	edited := &closure.Changes{Blocks: []target.Block{target.MustParse("terraform_data.a").Block()}}
	result, err := planWith(t, w, runner.Options{}, runner.Request{Changed: edited})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"terraform_data.a": "update", "terraform_data.b": "update"}, scenario.Observe(result.Plan).Changes)
}

func TestKeysComeFromVariablesInTheEnginesOrderOfPrecedence(t *testing.T) {
	w := enginetest.New(t, "tofu", enginetest.Files{
		"main.tf": `
variable "env" {}
variable "auto" {}
variable "file" {}
variable "flag" {}
resource "terraform_data" "pool" { for_each = toset(["env", "auto", "file", "flag", "weak"]) }
resource "terraform_data" "app" { input = [for key in [var.env, var.auto, var.file, var.flag] : terraform_data.pool[key].id] }`,
		"terraform.tfvars": `auto = "weak"`, "z.auto.tfvars.json": `{"auto": "auto", "file": "weak"}`,
		"given.tfvars": "file = \"file\"\nflag = \"weak\"",
	})
	request := instancesOf(t, "terraform_data.app")
	request.Vars = []runner.Var{{Name: "file", Value: "weak"}, {File: "given.tfvars"}, {Name: "flag", Value: "flag"}}
	result, err := planWith(t, w, runner.Options{Env: []string{"TF_VAR_env=env", "TF_VAR_auto=weak"}}, request)
	require.NoError(t, err)
	assert.Len(t, scenario.Observe(result.Plan).Changes, 5)
	assert.False(t, result.Scope.Covers(target.MustParse(`terraform_data.pool["weak"]`)))
}

func TestChangedByValueFindsTheFileBehindAnUnknownPath(t *testing.T) {
	w := enginetest.New(t, "terraform", enginetest.Files{
		".gitignore": "*.log\n.terraform*\n*.tfstate*\n", "a.txt": "a",
		"main.tf": `
resource "terraform_data" "name" { input = "a" }
resource "terraform_data" "reader" { input = file("${terraform_data.name.output}.txt") }`,
	})
	w.Commit()
	w.Run("apply", "-auto-approve")
	r, request := runnerFor(t, w), runner.Request{ChangedSince: "HEAD"}
	result, err := r.Plan(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, 2, result.Scope.Size().Read, "git cannot vouch for a file whose path it does not know")

	w.Write(enginetest.Files{"README.md": "The state shows that this is not the file."})
	result, err = r.Scope(t.Context(), request)
	require.NoError(t, err)
	assert.Zero(t, result.Scope.Write().Len())

	w.Write(enginetest.Files{"a.txt": "b"})
	result, err = r.Scope(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, "terraform_data.reader", result.Scope.Write().String())
}
