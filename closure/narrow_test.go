package closure_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/state"
)

// ordinary has two tenants, each with a network and an instance of a module.
var ordinary = sources{
	"tenants.yaml": "{a: {size: 1}, b: {size: 1}}",
	"tenant/main.tf": `
variable "size" {}
resource "t" "bucket" {}
resource "t" "task" { size = var.size }
output "bucket" { value = t.bucket.id }
output "task" { value = t.task.id }`,
	"rules/main.tf": `
variable "map" { type = map(any) }
variable "set" { type = set(object({ name = string, size = number, net = string })) }
output "map" { value = var.map }
output "set" { value = var.set }`,
	"main.tf": `
variable "create" { default = true }
locals {
  tenants = yamldecode(file("tenants.yaml"))
  rules   = { for name, tenant in local.tenants : name => { name = name, size = tenant.size, net = t.net[name].id } }
}
resource "t" "net" { for_each = local.tenants }
module "tenant" {
  source   = "./tenant"
  for_each = local.tenants
  size     = each.value.size
}
module "rules" {
  source = "./rules"
  map    = local.rules
  set    = values(local.rules)
}`,
}

func ordinaryState(t *testing.T, more ...string) *state.State {
	for _, instance := range []string{"t.net[K]", "module.tenant[K].t.bucket", "module.tenant[K].t.task"} {
		more = append(more, strings.ReplaceAll(instance, "K", `"a"`), strings.ReplaceAll(instance, "K", `"b"`))
	}
	return stateOfInstances(t, more...)
}

func changedScope(t *testing.T, before, after sources, st *state.State) *closure.Scope {
	difference, err := tfconfig.Compare(before.fs(), after.fs(), ".", nil)
	require.NoError(t, err)
	scope, err := closure.Compute(t.Context(), closure.Request{
		Config: difference.After.Graph(), Values: difference.Values(tfconfig.Inputs{}), State: st, Changed: &closure.Changes{Blocks: difference.Changed},
	})
	require.NoError(t, err)
	return scope
}

func TestOneEntryOfOrdinaryCodeTakesOneInstance(t *testing.T) {
	const net = `t.net["a"]`
	st := ordinaryState(t, `t.user["a"]`, `t.user["b"]`)
	for _, c := range []struct{ forEach, value, reads string }{
		{"var.create ? local.rules : {}", "each.value", net},
		{"module.rules.map", "each.value", net},
		{"{ for rule in module.rules.set : rule.name => rule }", "each.value", net},
		{"zipmap(keys(local.rules), values(local.rules))", "each.value", net},
		{"{ for pair in setproduct(values(local.rules), [80]) : pair[0].name => pair }", "each.value", net},
		{`{ for i, k in keys(local.rules) : cidrsubnet("10.0.0.0/8", 8, i) == "10.0.0.0/16" ? "a" : "b" => local.rules[k] }`, "each.value", net},
		{"local.tenants", "module.tenant[each.key].task", `module.tenant["a"].t.task`},
		{"local.tenants", "{ for k, m in module.tenant : k => m.task }[each.key]", `module.tenant["a"].t.task`},
		{"{ for k, m in module.tenant : k => m.task }", "each.value", `module.tenant["a"].t.task`},
	} {
		files := ordinary.with("user.tf", "resource \"t\" \"user\" {\nfor_each = "+c.forEach+"\nx = "+c.value+"\n}")
		targeted, err := computeByInstance(t, files, closure.Request{State: st, Targets: selectors(`t.user["a"]`)})
		require.NoError(t, err, c)
		assert.Equal(t, c.reads, targeted.Read().String(), c)

		changed := changedScope(t, files, files.with("tenants.yaml", "{a: {size: 2}, b: {size: 1}}"), st)
		assert.Equal(t, `t.user["a"], module.tenant["a"].t.task`, changed.Write().String(), c)
		assert.NotContains(t, changed.Read().String(), `"b"`, c)
	}
}

func TestADirectoryOfModuleInstancesReadsOneOutputOfEach(t *testing.T) {
	files := ordinary.with("user.tf", `resource "t" "directory" { x = { for k, m in module.tenant : k => m.bucket } }`)
	st := ordinaryState(t, "t.directory")
	changed := changedScope(t, files, files.with("tenants.yaml", "{a: {size: 2}, b: {size: 1}}"), st)
	assert.Equal(t, `module.tenant["a"].t.task`, changed.Write().Union(changed.Read()).String())

	targeted, err := computeByInstance(t, files, closure.Request{State: st, Targets: selectors("t.directory")})
	require.NoError(t, err)
	assert.Equal(t, `module.tenant["a"].t.bucket, module.tenant["b"].t.bucket`, targeted.Read().String())

	gone, err := computeByInstance(t, files.with("tenants.yaml", "{a: {size: 1}}"), closure.Request{State: st, Targets: selectors(`module.tenant["b"]`)})
	require.NoError(t, err)
	stale, _ := gone.Stale()
	assert.Equal(t, "t.directory", stale.String(), "it still lists the instance that goes")
}

func TestAMoveOfOneModuleInstanceLeavesTheOthers(t *testing.T) {
	moved := ordinary.with("tenants.yaml", "{a: {size: 1}, c: {size: 1}}").
		with("moved.tf", "moved {\nfrom = module.tenant[\"b\"]\nto = module.tenant[\"c\"]\n}")
	changed := changedScope(t, ordinary, moved, ordinaryState(t))
	assert.Equal(t, `t.net["b"], t.net["c"], module.tenant["b"], module.tenant["c"]`, changed.Write().String())
	assert.NotContains(t, changed.Read().String(), "module.tenant")
}
