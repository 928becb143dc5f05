package eval

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// testModule is a root module. Each of its calls loads child.
type testModule struct {
	bodies map[declaration]*hclsyntax.Body
	child  *testModule
}

func (m *testModule) Dir() string { return "." }

func (m *testModule) Body(kind target.Kind, name string) *hclsyntax.Body {
	return m.bodies[declaration{kind, name}]
}

func (m *testModule) Head(kind target.Kind, name string) *hclsyntax.Body { return m.Body(kind, name) }

func (m *testModule) Outputs() (names []string) {
	for d := range m.bodies {
		if d.kind == target.Output {
			names = append(names, d.name)
		}
	}
	return names
}

func (m *testModule) Child(string) Module {
	if m.child == nil {
		return nil
	}
	return m.child
}

func parse(t *testing.T, child *testModule, sources ...string) *testModule {
	t.Helper()
	body, err := hclsafe.Parse([]byte(strings.Join(sources, "\n")), "main.tf")
	require.NoError(t, err)
	kinds := map[string]target.Kind{"resource": target.Resource, "module": target.Module, "variable": target.Variable, "output": target.Output}
	m := &testModule{bodies: map[declaration]*hclsyntax.Body{}, child: child}
	for _, block := range body.Blocks {
		m.bodies[declaration{kinds[block.Type], strings.Join(block.Labels, ".")}] = block.Body
		for name, attribute := range block.Body.Attributes {
			if block.Type == "locals" {
				m.bodies[declaration{target.Local, name}] = &hclsyntax.Body{Attributes: hclsyntax.Attributes{"value": attribute}}
			}
		}
	}
	return m
}

func listed(reads *Reads) string {
	var addresses []target.Address
	NewSearch(func(r Read) bool {
		if !r.Presence {
			addresses = append(addresses, r.Address)
		}
		return false
	}).In(reads)
	set := target.NewSet(addresses...)
	if set.Contains(target.Address{}) {
		return "*"
	}
	return set.String()
}

const blocks = `
resource "r" "map" { for_each = toset(["a", "b"]) }
resource "r" "list" { count = 3 }
resource "r" "off" { count = 0 }
resource "r" "one" {}
resource "r" "open" { for_each = r.one.names }
variable "secret" {
  default   = "a"
  sensitive = true
}
module "m" {
  for_each = toset(["a", "b"])
  ids      = { for k, v in r.map : k => v.id }
  key      = each.key
}`

const child = `
variable "ids" { type = map(string) }
variable "key" {}
resource "r" "inner" {}
output "picked" { value = var.ids[var.key] }
output "inner" { value = r.inner.id }`

func TestAValueReadsOnlyTheInstancesThatItNeeds(t *testing.T) {
	for expr, want := range map[string]string{
		`r.map["a"].id`:                                     `r.map["a"]`,
		`r.map[lower("B")].id`:                              `r.map["b"]`,
		`r.open["x"].id`:                                    `r.open["x"]`,
		`r.list[4 % 3].id`:                                  `r.list[1]`,
		`element(r.list[*].id, 1)`:                          `r.list[1]`,
		`[for x in r.list : x.id][2]`:                       `r.list[2]`,
		`{ for k, v in r.map : "x${k}" => v.id }.xb`:        `r.map["b"]`,
		`{ for k in ["a", "b"] : k => r.map[k].id }.a`:      `r.map["a"]`,
		`merge({ z = 1 }, r.map).a`:                         `r.map["a"]`,
		`try(r.map["a"].id, "none")`:                        `r.map["a"]`,
		`try(r.map["z"].id, "none")`:                        `r.map["z"]`,
		`true ? r.map["a"].id : r.map["b"].id`:              `r.map["a"], r.map["b"]`,
		`module.m["b"].picked`:                              `r.map["b"]`,
		`module.m["b"].inner`:                               `module.m["b"].r.inner`,
		`module.m[lower("A")].inner`:                        `module.m["a"].r.inner`,
		`{ for k, m in module.m : k => m.inner }`:           `module.m["a"].r.inner, module.m["b"].r.inner`,
		`{ for k, m in module.m : k => m.picked }.a`:        `r.map["a"]`,
		`[module.m["a"]]`:                                   `r.map["a"], module.m["a"]`,
		`[module.m]`:                                        `r.map["a"], r.map["b"], module.m`,
		`element(r.list[*].id, 4)`:                          `r.list`,
		`[for i, x in r.list : x.id if i > 0][0]`:           `r.list`,
		`values(r.map)[0].id`:                               `r.map`,
		`concat(r.list, [1])[3]`:                            `r.list`,
		`length(r.map)`:                                     `r.map`,
		`lookup(r.map, "a", null)`:                          `r.map`,
		`try(r.map, {})["a"]`:                               `r.map`,
		`(true ? r.map : {})["a"]`:                          `r.map`,
		`{ for k, v in r.map : k => v if v.id != "" }["a"]`: `r.map`,
		`r.map[r.one.id]`:                                   `r.map, r.one`,
		`r.map[var.secret]`:                                 `r.map`,
		`r.map[uuidv5("dns", "example.com")]`:               `r.map`,
		`(true ? { for k, v in r.map : k => { id = v.id, n = 1 } } : {})["a"].id`: `r.map["a"]`,
		`(true ? { a = r.map["a"].id, b = r.map["b"].output } : {})["a"]`:         `r.map["a"], r.map["b"]`,
		`tomap({ a = r.map["a"].id, b = r.map["b"].id })["b"]`:                    `r.map["b"]`,
		`zipmap(["x", "y"], [r.map["a"].id, r.map["b"].id]).y`:                    `r.map["b"]`,
		`setproduct([r.map["a"].id, r.map["b"].id], [80, 443])[2][0]`:             `r.map["b"]`,
		`r.map[cidrhost("10.0.0.0/8", 1) == "10.0.0.1" ? "a" : "b"]`:              `r.map["a"]`,
		`local.x`: `*`,
	} {
		root := New(parse(t, parse(t, nil, child), blocks, "locals { x = "+expr+" }"), Inputs{})
		assert.Equal(t, want, listed(root.Named(target.Local, "x").Value.Reads()), expr)
	}
}

func TestASetThatHoldsIDsKeepsItsMembersApart(t *testing.T) {
	const (
		sets = `
variable "ids" { type = set(object({ name = string, id = string, ports = optional(list(number), [80]) })) }
output "keyed" { value = { for x in var.ids : x.name => x } }
output "flat" { value = { for y in flatten([for x in var.ids : [for p in x.ports : { key = "${x.name}${p}", id = x.id }]]) : y.key => y } }
output "listed" { value = { for x in tolist(var.ids) : x.name => x } }
output "placed" { value = { for i, x in [for x in var.ids : x] : x.name => i } }`
		a = `{ name = "a", id = r.map["a"].id }, `
	)
	for _, c := range []struct{ members, expr, want string }{
		{a + `{ name = "b", id = r.map["b"].id }`, "module.s.keyed.a", `r.map["a"]`},
		{a + `{ name = "b", id = "${r.map["b"].arn}/*" }`, "module.s.flat.a80", `r.map["a"]`},
		{a + `{ name = "b", id = r.map["b"].id }`, "module.s.listed.a", `r.map["a"], r.map["b"]`},
		{a + `{ name = "b", id = r.map["b"].id }`, "module.s.placed.a", `r.map["a"], r.map["b"]`},
		{a + `{ name = "a", id = r.map["b"].id }`, "module.s.keyed.a", `r.map["a"], r.map["b"]`},
		{a + `{ name = "b", id = r.map["b"].password }`, "module.s.keyed.a", `r.map["a"], r.map["b"]`},
		{a + `{ name = "b", id = r.map["b"].id }`, "{ for x in toset(local.members) : x.name => x }.b", `r.map["b"]`},
	} {
		root := New(parse(t, parse(t, nil, sets), blocks, `module "s" { ids = local.members }`, "locals {\nmembers = ["+c.members+"]\nx = "+c.expr+"\n}"), Inputs{})
		assert.Equal(t, c.want, listed(root.Named(target.Local, "x").Value.Reads()), c)
	}
}

func TestWhatTheEngineTouchesIsKeptApartFromWhatIsRead(t *testing.T) {
	root := New(parse(t, nil, blocks, `locals { x = { a = r.map["a"].id, b = r.map["b"].id, c = try(r.list[0].id, "") }.a }`), Inputs{})
	result := root.Named(target.Local, "x")
	assert.Equal(t, `r.map["a"]`, listed(result.Value.Reads()))
	assert.Equal(t, `r.map["a"], r.map["b"]`, listed(result.Needs))
	assert.Equal(t, `r.list[0]`, listed(result.Sees))
}

func TestKeysAreKnownOnlyWhereTheyAreProven(t *testing.T) {
	for repetition, want := range map[string]string{
		`for_each = r.map`:                               `["a"]["b"]`,
		`for_each = { x = r.one.id }`:                    `["x"]`,
		`for_each = toset(keys(r.map))`:                  `["a"]["b"]`,
		`for_each = false ? r.one.names : {}`:            ``,
		`count = length(r.list) - 1`:                     `[0][1]`,
		`count = false && r.one.enabled ? 1 : 0`:         ``,
		`count = try(r.off[0].id, null) == null ? 1 : 0`: `[0]`,
		`count = try(r.one.id, null) == null ? 1 : 0`:    `unknown`,
		`for_each = r.open`:                              `unknown`,
		`for_each = ["a"]`:                               `unknown`,
		`for_each = toset([var.secret])`:                 `unknown`,
		`for_each = module.m["a"].absent`:                `unknown`,
	} {
		keys, isKnown := New(parse(t, nil, blocks, `resource "r" "x" { `+repetition+` }`), Inputs{}).Block(target.Resource, "r.x").Keys()
		got := "unknown"
		if isKnown {
			got = ""
			for _, key := range keys {
				got += key.String()
			}
		}
		assert.Equal(t, want, got, repetition)
	}
}

func TestVariablesTakeTheirTypesAndDefaults(t *testing.T) {
	assigned, err := ReadAssignments("a.tfvars.json", []byte(`{"apps": {"web": {}}, "plain": "${x}", "strict": null}`))
	require.NoError(t, err)
	maps.Copy(assigned, map[string]Assignment{"text": {Text: "[1]"}, "list": {Text: "[1]"}})
	root := New(parse(t, nil, `
variable "apps" { type = map(object({ net = optional(string, "public") })) }
variable "plain" {}
variable "text" {}
variable "unset" {}
variable "list" { type = list(string) }
variable "strict" {
  default  = 5
  nullable = false
}`), Inputs{Variables: assigned})
	for name, want := range map[string]cty.Value{
		"apps":  cty.MapVal(map[string]cty.Value{"web": cty.ObjectVal(map[string]cty.Value{"net": cty.StringVal("public")})}),
		"plain": cty.StringVal("${x}"), "text": cty.StringVal("[1]"), "list": cty.ListVal([]cty.Value{cty.StringVal("1")}),
		"strict": cty.NumberIntVal(5), "unset": cty.DynamicVal,
	} {
		got, _ := root.Named(target.Variable, name).Value.Known()
		assert.True(t, want.RawEquals(got), "%s is %#v", name, got)
	}
}

func TestDigestsDifferOnlyForTheInstancesWhoseInputsDo(t *testing.T) {
	digests := func(tenants string) map[string]Digest {
		root := New(parse(t, nil, blocks, `
resource "r" "x" {
  for_each = yamldecode(file("t.yaml"))
  input    = "${r.one.id} ${uuidv5("dns", each.value.net)}"
}`), Inputs{FS: fstest.MapFS{"t.yaml": {Data: []byte(tenants)}}, Dir: "."})
		found := map[string]Digest{}
		for _, name := range []string{"a", "b", "c"} {
			found[name] = root.Digest(root.Block(target.Resource, "r.x").Instance(target.StringKey(name)).Arguments[0].Value)
		}
		return found
	}
	before := digests("{a: {net: 1}, b: {net: 2}, c: {net: 3}}")
	after := digests("{c: {net: 3, unused: 1}, b: {net: 4}, a: {net: 1}} # reordered")
	maps.DeleteFunc(after, func(name string, d Digest) bool { return before[name] == d })
	assert.Equal(t, []string{"b"}, slices.Collect(maps.Keys(after)))
}

func TestInstancesShareASplat(t *testing.T) {
	root := New(parse(t, nil, blocks, `
resource "r" "x" {
  count = 2
  ids   = r.list[*].id
}`), Inputs{})
	ids := func(i int) *Value {
		return root.Block(target.Resource, "r.x").Instance(target.IntKey(i)).Arguments[0].Value
	}
	assert.Same(t, ids(0).items, ids(1).items)
}

func TestACallOnWhichLibrariesDifferIsUnknown(t *testing.T) {
	for _, call := range []string{
		`contains(["a"], null)`, `merge(true ? null : { a = 1 })`, `element(["a"], -1)`, `signum(1.5)`, `format("%v", null)`,
		`jsondecode("{\"a\": 1, \"a\": \"x\"}")`, `yamldecode("a: &a {}\nb: {<<: [*a]}")`, `fileset(".", "**/**/*")`, `fileset(".", "{a,{b,c}}")`,
	} {
		root := New(parse(t, nil, "locals { x = can("+call+") }"), Inputs{FS: fstest.MapFS{}, Dir: "."})
		assert.False(t, root.Named(target.Local, "x").Value.isKnown(), call)
	}
}

func TestAChainPastTheLimitIsUnknown(t *testing.T) {
	var chain strings.Builder
	for i := range maxDepth + 1 {
		fmt.Fprintf(&chain, "locals { n%d = local.n%d }\n", i, i+1)
	}
	root := New(parse(t, nil, chain.String()), Inputs{})
	v := root.Named(target.Local, "n0").Value
	assert.Equal(t, "*", listed(v.Reads()))
	assert.NotEmpty(t, root.Digest(v).Doubt)
}
