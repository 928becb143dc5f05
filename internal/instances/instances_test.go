package instances

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func (f files) tree(t testing.TB) *config.Tree {
	t.Helper()
	tree, err := config.Load(f.fs(), ".", config.Options{})
	require.NoError(t, err)
	return tree
}

func (f files) model(t testing.TB, stored ...string) *Model {
	t.Helper()
	return Of(f.tree(t), values.Given{Workspace: "default"}).With(stateOf(t, stored...))
}

func (f files) edited(old, replacement string) files {
	edited := files{}
	for name, text := range f {
		edited[name] = strings.Replace(text, old, replacement, 1)
	}
	return edited
}

func (f files) since(t *testing.T, before files) *Values {
	t.Helper()
	tree := f.tree(t)
	difference, err := compare.Since(tree, before.fs(), ".")
	require.NoError(t, err)
	now := Of(tree, values.Given{})
	return now.Given(Evidence{Earlier: now.Since(difference)})
}

// stateOf has a sound object, without attributes, at each address.
func stateOf(t testing.TB, instances ...string) *state.State {
	t.Helper()
	byResource := map[target.Address][]string{}
	for _, instance := range addresses(instances...) {
		resource, key := instance.WithKey(target.Key{}), cmp.Or(strings.Trim(instance.Last().Key.String(), "[]"), "null")
		byResource[resource] = append(byResource[resource], `{"index_key":`+key+`}`)
	}
	var resources []string
	for _, resource := range slices.SortedFunc(maps.Keys(byResource), target.Address.Compare) {
		resources = append(resources, fmt.Sprintf(`{"module":%q,"mode":"managed","type":%q,"name":%q,"instances":[%s]}`,
			resource.Parent(), resource.Last().Type, resource.Last().Name, strings.Join(byResource[resource], ",")))
	}
	parsed, err := state.Parse([]byte(`{"version":4,"lineage":"l","resources":[` + strings.Join(resources, ",") + `]}`))
	require.NoError(t, err)
	return parsed
}

func addresses(texts ...string) (parsed []target.Address) {
	for _, text := range texts {
		parsed = append(parsed, target.MustParse(text))
	}
	return parsed
}

func setOf(texts ...string) target.Set { return target.NewSet(addresses(texts...)...) }

func blockOf(text string) target.Block { return target.MustParse(text).Block() }

// closureOf returns a resource's block, and all that it depends on.
func closureOf(m *Model, selector string) []target.Block {
	blocks := []target.Block{blockOf(selector)}
	for e := range m.Graph().Upstream(blocks[0]) {
		blocks = append(blocks, e.To)
	}
	return blocks
}

var tenants = files{"main.tf": `
locals {
  sizes = { a = 1, b = 1, c = 1 }
  ids   = { for k in ["a", "b", "c"] : k => t.db[k].id }
}
resource "t" "db" {
  for_each = local.sizes
  size     = each.value
}
resource "t" "dns" {
  for_each = local.sizes
  to       = t.db[each.key].id
}
resource "t" "mapped" { to = local.ids["a"] }
resource "t" "unknown" { to = t.db[t.mapped.id].id }`}

var databases = []string{`t.db["a"]`, `t.db["b"]`, `t.db["c"]`}

func TestAnInstanceNeedsWhatItReads(t *testing.T) {
	m := tenants.model(t, databases...)
	for selector, want := range map[string]string{`t.dns["b"]`: `t.db["b"]`, "t.mapped": `t.db["a"]`, "t.unknown": "t.db, t.mapped"} {
		var needed []target.Address
		for _, need := range m.Needs(Request{Blocks: closureOf(m, selector), Selected: addresses(selector)}) {
			needed = append(needed, need.Address)
		}
		assert.Equal(t, want, target.NewSet(needed...).String(), selector)
	}
}

func TestALayoutCutsWhatTheEngineDoesNotLookAt(t *testing.T) {
	m := tenants.model(t, databases...)
	cut := m.lay(closureOf(m, "t.dns"), setOf(`t.dns["b"]`, `t.db["b"]`), nil)
	assert.Equal(t, slice.Filter{Keys: []string{"b"}, Form: slice.MapForm}, cut.Filters[blockOf("t.db")])
	assert.Empty(t, cut.PartlyPlanned)
	assert.False(t, cut.Present.Contains(target.MustParse(`t.db["a"]`)))

	throughMap := m.lay(closureOf(m, "t.mapped"), setOf("t.mapped", `t.db["a"]`), nil)
	assert.True(t, throughMap.Present.Contains(target.MustParse(`t.db["b"]`)), "the engine computes the whole map")
	assert.Equal(t, []target.Block{blockOf("t.db")}, throughMap.PartlyPlanned)
	assert.Equal(t, addresses(`t.db["a"]`, "t.mapped"), throughMap.Targets)
}

func TestDependentsGoByKey(t *testing.T) {
	var candidates []Candidate
	for _, address := range addresses("t.dns", "t.mapped", "t.unknown") {
		candidates = append(candidates, Candidate{Block: address.Block(), Address: address})
	}
	found := map[string]bool{}
	for _, d := range tenants.model(t).Dependents(Sources{Instances: setOf(`t.db["b"]`)}, candidates) {
		found[d.Address.String()] = d.Unproven
	}
	assert.Equal(t, map[string]bool{`t.dns["b"]`: false, "t.unknown": true}, found)
}

func TestPendingHoldsKeysAgainstTheState(t *testing.T) {
	pending := files{"main.tf": `resource "t" "db" { for_each = toset(["a", "b"]) }`}.model(t, `t.db["a"]`, `t.db["gone"]`).Pending()
	assert.Equal(t, Pending{Unsettled: []Edit{{target.MustParse(`t.db["gone"]`), Undeclared}}, Missing: addresses(`t.db["b"]`)}, pending)
}

func TestEditsGoByValue(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{"b = 1", "b = 2", `t.db["b"]`},
		{"b = 1", "b = 3 - 2", ""},
		{"= each.value", "= local.sizes[each.key]", ""},
	} {
		before := files{"main.tf": strings.Split(tenants["main.tf"], `resource "t" "dns"`)[0]}
		var edited []target.Address
		for _, edit := range before.edited(c.old, c.replacement).since(t, before).With(nil).Edits().Edited {
			edited = append(edited, edit.Address)
		}
		assert.Equal(t, target.NewSet(addresses(strings.Fields(c.want)...)...), target.NewSet(edited...), c.replacement)
	}
}

func unproven(m *Model, write ...string) (found []string) {
	for _, c := range m.Unproven(Inquiry{Write: setOf(write...), IsChecked: func(target.Block, target.Address) bool { return false }}) {
		if isStored(c.Block) {
			found = append(found, c.At.String())
		} else {
			found = append(found, c.Block.Name()+" in "+c.At.String())
		}
	}
	return found
}

func TestOnlyConditionsThatMayFailGoToTheEngine(t *testing.T) {
	const guarded = `
variable "secret" {
  default   = "long enough"
  sensitive = true
}
resource "t" "db" { count = 2 }
resource "t" "guard" {
  count = %d
  lifecycle {
    %s {
      condition     = %s
      error_message = "no"
    }
  }
}`
	for _, c := range []struct {
		count           int
		kind, condition string
		want            []string
	}{
		{2, "precondition", `terraform.workspace == "default"`, nil},
		{2, "precondition", "count.index == 0", []string{"t.guard[1]"}},
		{0, "precondition", "false", nil},
		{2, "precondition", "length(var.secret) > 8", nil},
		{1, "precondition", "length(var.secret) > 80", []string{"t.guard[0]"}},
		{2, "precondition", `provider::t::is_valid("same")`, []string{"t.guard[0]"}},
		{2, "precondition", "provider::t::is_valid(count.index)", []string{"t.guard[0]", "t.guard[1]"}},
		{2, "precondition", "t.db[count.index].fine", []string{"t.guard[1]"}},
		{2, "postcondition", "self.fine", nil},
		{2, "postcondition", "self.id == t.db[1].id", []string{"t.guard[0]", "t.guard[1]"}},
	} {
		m := files{"main.tf": fmt.Sprintf(guarded, c.count, c.kind, c.condition)}.model(t)
		assert.Equal(t, c.want, unproven(m, "t.db[1]"), c.condition)
	}
}

func TestConditionsInModulesAndInJSON(t *testing.T) {
	m := files{
		"main.tf": "module \"m\" {\n source = \"./m\"\n for_each = { a = 1, b = 0, c = 1, d = 9 }\n size = each.value\n}",
		"m/main.tf.json": `{
  "variable": {"size": {"validation": {"condition": "${var.size > 0}", "error_message": "no"}}},
  "output": {"out": {"value": 1, "precondition": [{"condition": "${var.size < 9}", "error_message": "no"}]}},
  "resource": {"t": {"r": {"lifecycle": {"precondition": {"condition": "${var.size != 0}", "error_message": "no"}}}}}
}`,
	}.model(t)
	assert.ElementsMatch(t, []string{`size in module.m["b"]`, `out in module.m["d"]`, `module.m["b"].t.r`}, unproven(m))
}

func TestAnEditedConditionIsCheckedWhateverItReads(t *testing.T) {
	before := files{"main.tf": `
locals { limit = 1 }
resource "t" "db" {}
output "checked" {
  value = true
  precondition {
    condition     = t.db.size <= local.limit
    error_message = "no"
  }
}`}
	assert.Empty(t, before.since(t, before).With(nil).Edits().Outputs)
	assert.Len(t, before.edited("limit = 1", "limit = 0").since(t, before).With(nil).Edits().Outputs, 1)
}

// BenchmarkConditions proves 15,000 conditions in 5,000 module instances.
func BenchmarkConditions(b *testing.B) {
	const variable = "variable %q {\n type = string\n validation {\n condition = can(regex(\"^[a-z0-9-]+$\", var.%[1]s))\n error_message = \"no\"\n }\n}\n"
	tree := files{
		"main.tf": "module \"m\" {\n source = \"./m\"\n count = 5000\n name = \"n${count.index}\"\n tier = \"gold\"\n}",
		"m/main.tf": fmt.Sprintf(variable, "name") + fmt.Sprintf(variable, "tier") +
			"resource \"t\" \"r\" {\n lifecycle {\n precondition {\n condition = var.name != var.tier\n error_message = \"no\"\n }\n }\n}",
	}.tree(b)
	for b.Loop() {
		require.Empty(b, unproven(Of(tree, values.Given{}).With(nil)))
	}
}

func TestAnOutputIsNotShownWithAnOldResultOfADataSource(t *testing.T) {
	m := files{"main.tf": `
data "t" "zone" { count = 2 }
output "zones" { value = data.t.zone[*].name }`}.model(t)
	outputs, blocks := []target.Block{target.NewBlock(target.Address{}, target.Output, "zones")}, []target.Block{blockOf("data.t.zone")}
	assert.Empty(t, m.Showable(outputs, blocks, setOf("data.t.zone[0]")))
	assert.Equal(t, outputs, m.Showable(outputs, blocks, setOf("data.t.zone")))
}
