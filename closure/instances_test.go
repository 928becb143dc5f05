package closure_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

type sources map[string]string

// fs marks a file as executable if its text starts with #!.
func (s sources) fs() fs.FS {
	files := fstest.MapFS{}
	for name, text := range s {
		files[name] = &fstest.MapFile{Data: []byte(strings.TrimPrefix(text, "#!")), Mode: 0o644}
		if strings.HasPrefix(text, "#!") {
			files[name].Mode = 0o755
		}
	}
	return files
}

// stateOfInstances takes lines of an instance and the blocks that it depends on. Every object has the id "x".
func stateOfInstances(t *testing.T, lines ...string) *state.State {
	type instance struct {
		Key          json.RawMessage   `json:"index_key,omitempty"`
		Attributes   map[string]string `json:"attributes"`
		Dependencies []string          `json:"dependencies"`
	}
	byResource := map[target.Address][]instance{}
	for _, line := range lines {
		words := strings.Fields(line)
		address := target.MustParse(words[0])
		resource, key := address.WithKey(target.Key{}), strings.Trim(address.Last().Key.String(), "[]")
		byResource[resource] = append(byResource[resource], instance{[]byte(key), map[string]string{"id": "x"}, words[1:]})
	}
	var resources []string
	for resource, instances := range byResource {
		text, err := json.Marshal(instances)
		require.NoError(t, err)
		resources = append(resources, fmt.Sprintf(`{"module": %q, "mode": "managed", "type": "t", "name": %q, "instances": %s}`, resource.Parent(), resource.Last().Name, text))
	}
	st, err := state.Parse([]byte(`{"version": 4, "resources": [` + strings.Join(resources, ",") + `]}`))
	require.NoError(t, err)
	return st
}

func computeByInstance(t *testing.T, files sources, request closure.Request) (*closure.Scope, error) {
	config, err := tfconfig.Load(files.fs(), ".", nil)
	require.NoError(t, err)
	request.Config, request.Values = config.Graph(), config.Values(tfconfig.Inputs{})
	return closure.Compute(t.Context(), request)
}

var services = sources{
	"main.tf": `
variable "secret" {
  default   = "a"
  sensitive = true
}
resource "t" "db" { for_each = toset(["a", "b"]) }
module "svc" {
  source   = "./svc"
  for_each = t.db
  db       = each.value.id
}
resource "t" "api" { queue = module.svc["a"].queue }
resource "t" "off" {
  count = 0
  api   = t.api.id
}`,
	"svc/main.tf": `
variable "db" {}
resource "t" "queue" { db = var.db }
resource "t" "policy" { queue = t.queue.id }
output "queue" { value = t.queue.id }`,
}

var servicesState = []string{
	`t.db["a"]`, `t.db["b"]`, `t.api module.svc.t.queue t.db`,
	`module.svc["a"].t.queue t.db`, `module.svc["a"].t.policy module.svc.t.queue t.db`,
	`module.svc["b"].t.queue t.db`, `module.svc["b"].t.policy module.svc.t.queue t.db`,
}

func (s sources) with(name, text string) sources {
	copied := maps.Clone(s)
	copied[name] = text
	return copied
}

func TestADependencyAndItsDependentsKeepToTheirKey(t *testing.T) {
	st := stateOfInstances(t, servicesState...)
	scope, err := computeByInstance(t, services, closure.Request{State: st, Targets: selectors(`module.svc["b"].t.policy`)})
	require.NoError(t, err)
	assert.Equal(t, `t.db["b"], module.svc["b"].t.queue`, scope.Read().String())

	for selector, want := range map[string]string{`module.svc["b"]`: "", `module.svc["a"]`: "t.api", `t.db["b"]`: `module.svc["b"].t.policy, module.svc["b"].t.queue`} {
		scope, err = computeByInstance(t, services, closure.Request{State: st, Targets: selectors(selector)})
		require.NoError(t, err)
		stale, _ := scope.Stale()
		assert.Equal(t, want, stale.String(), selector)
	}
}

func TestAnUnknownKeyTakesTheWholeBlockAndSaysWhy(t *testing.T) {
	files := services.with("more.tf", "\nresource \"t\" \"pick\" { db = t.db[var.secret].id }")
	scope, err := computeByInstance(t, files, closure.Request{Targets: selectors("t.pick")})
	require.NoError(t, err)
	assert.Equal(t, "t.db", scope.Read().String())
	assert.Contains(t, scope.Why(target.MustParse(`t.db["b"]`)).String(), "the expression at more.tf:2")
}

func TestAnExclusionLeavesOutOneKeyAllTheWayDown(t *testing.T) {
	scope, err := computeByInstance(t, services, closure.Request{State: stateOfInstances(t, servicesState...), Excludes: selectors(`t.db["b"]`)})
	require.NoError(t, err)
	assert.Equal(t, `t.api, t.db["a"], module.svc["a"].t.policy, module.svc["a"].t.queue`, scope.Write().String())
	assert.Zero(t, scope.Read().Len())
}

func TestADestroyTakesWhatProvablyDependsAndWarnsOfTheRest(t *testing.T) {
	request := closure.Request{State: stateOfInstances(t, servicesState...), Targets: selectors(`t.db["b"]`), Options: closure.Options{Destroy: true, NoWiden: true}}
	scope, err := computeByInstance(t, services, request)
	require.NoError(t, err)
	assert.Equal(t, `t.db["b"], module.svc["b"].t.policy, module.svc["b"].t.queue`, scope.Write().String())

	for name, files := range map[string]sources{
		"an unknown key":      services.with("more.tf", `resource "t" "pick" { db = t.db[var.secret].id }`),
		"a reference is gone": services.with("more.tf", `resource "t" "pick" {}`),
		"an orphan":           services,
	} {
		request.State, request.NoWiden = stateOfInstances(t, append(servicesState, "t.pick t.db")...), true
		_, err = computeByInstance(t, files, request)
		require.ErrorIs(t, err, diag.WideningRefused, name)

		request.NoWiden = false
		scope, err = computeByInstance(t, files, request)
		require.NoError(t, err)
		assert.Equal(t, closure.Collateral, scope.Why(target.MustParse("t.pick")).Cause, name)
		assert.Equal(t, diag.Warning, scope.Diagnostics()[0].Severity, name)
	}
}

var tenants = sources{
	"tenants.yaml": "{a: {size: 1, page: a}, b: {size: 1, page: b}}", "terraform.tfvars": `passwords = { root = "one" }`,
	"pages/a.html": "a", "pages/b.html": "b", "src/start": "run", "README.md": "",
	"main.tf": `
variable "passwords" { sensitive = true }
locals { tenants = yamldecode(file("${path.module}/tenants.yaml")) }
resource "t" "db" {
  for_each = local.tenants
  size     = each.value.size
}
resource "t" "site" {
  for_each = local.tenants
  page     = file("${path.module}/pages/${each.value.page}.html")
  db       = t.db[each.key].id
}
resource "t" "code" {
  source_dir = "${path.module}/src"
  passwords  = var.passwords
}
resource "t" "off" {
  count = 0
  db    = t.db["a"].id
}
resource "t" "unless_there" { count = t.code.id == "x" ? 0 : 1 }
output "none" { value = try(t.off[0].id, null) }`,
}

func TestChangedSelectsTheInstancesWhoseInputsDiffer(t *testing.T) {
	st := stateOfInstances(t, `t.db["a"]`, `t.db["b"]`, `t.site["a"]`, `t.site["b"]`, "t.code")
	for name, c := range map[string]struct{ file, text, write, about, reason string }{
		"a README":        {file: "README.md", text: "new"},
		"an unread value": {file: "tenants.yaml", text: "{b: {size: 1, page: b}, a: {size: 1, page: a, note: 1}}"},
		"an edited entry": {
			"tenants.yaml", "{a: {size: 1, page: a}, b: {size: 2, page: b}}", `t.db["b"], t.site["b"]`,
			`t.db["b"]`, `size (main.tf:6) differs, since local.tenants["b"]["size"] differs in tenants.yaml`,
		},
		"one entry gone and one new": {
			"tenants.yaml", "{a: {size: 1, page: a}, c: {size: 1, page: b}}", `t.db["b"], t.db["c"], t.site["b"], t.site["c"]`,
			`t.db["c"]`, `it is new, since local.tenants["c"] differs in tenants.yaml`,
		},
		"a file by a computed path": {"pages/a.html", "new", `t.site["a"]`, `t.site["a"]`, "pages/a.html"},
		"a file's mode":             {"src/start", "#!run", "t.code, t.unless_there", "t.code", "names src,"},
		"a secret":                  {"terraform.tfvars", `passwords = { root = "two" }`, "t.code, t.unless_there", "t.code", "a sensitive value"},
	} {
		difference, err := tfconfig.Compare(tenants.fs(), tenants.with(c.file, c.text).fs(), ".", nil)
		require.NoError(t, err)
		scope, err := closure.Compute(t.Context(), closure.Request{
			Config: difference.After.Graph(), Values: difference.Values(tfconfig.Inputs{}), State: st, Changed: &closure.Changes{Blocks: difference.Changed},
		})
		require.NoError(t, err)
		assert.Equal(t, c.write, scope.Write().String(), name)
		if c.write == "" {
			assert.Empty(t, slices.Collect(scope.Blocks()), name)
			continue
		}
		reason := scope.Why(target.MustParse(c.about)).String()
		assert.Contains(t, reason, c.reason, name)
		assert.NotRegexp(t, "root|two", reason, name)
	}
}

func TestAReasonNamesAFileThatIsReadWithoutALocalValue(t *testing.T) {
	const entries = `yamldecode(file("${path.module}/tenants.yaml"))`
	before := sources{
		"tenants.yaml": "{a: {size: 1}, b: {size: 1}}",
		"m/main.tf":    "variable \"size\" {}\nresource \"t\" \"db\" { size = var.size }",
		"main.tf": strings.ReplaceAll(`
resource "t" "db" {
  for_each = ENTRIES
  size     = each.value.size
}
resource "t" "hidden" {
  for_each = { for name, entry in ENTRIES : name => sensitive(entry) }
  value    = each.value.size
}
resource "t" "counted" { count = length(ENTRIES) }
module "each" {
  source   = "./m"
  for_each = ENTRIES
  size     = each.value.size
}
module "one" {
  source = "./m"
  size   = ENTRIES.b.size
}`, "ENTRIES", entries),
	}
	after := before.with("tenants.yaml", "{a: {size: 1}, b: {size: 2}, c: {size: 1}}")
	difference, err := tfconfig.Compare(before.fs(), after.fs(), ".", nil)
	require.NoError(t, err)
	scope, err := closure.Compute(t.Context(), closure.Request{
		Config: difference.After.Graph(), Values: difference.Values(tfconfig.Inputs{}), Changed: &closure.Changes{Blocks: difference.Changed},
		State: stateOfInstances(t, `t.db["b"]`, `t.hidden["b"]`, `module.each["b"].t.db`, "module.one.t.db"),
	})
	require.NoError(t, err)
	for address, want := range map[string]string{
		`t.db["b"]`:             `since t.db's for_each["b"]["size"] differs in tenants.yaml`,
		`t.db["c"]`:             `it is new, since t.db's for_each["c"] differs in tenants.yaml`,
		`t.counted[2]`:          `it is new, since t.counted's count differs in tenants.yaml`,
		`module.each["b"].t.db`: `since module.each's for_each["b"]["size"] differs in tenants.yaml`,
		`module.one.t.db`:       "differs in tenants.yaml",
	} {
		assert.Contains(t, scope.Why(target.MustParse(address)).String(), want, address)
	}
	for _, address := range []string{`t.hidden["b"]`, `t.hidden["c"]`} {
		assert.NotContains(t, scope.Why(target.MustParse(address)).String(), "size", "it points inside a sensitive value")
	}
}

func TestAResourceWithAnotherProviderIsWrittenWhole(t *testing.T) {
	const module = `resource "t" "db" { for_each = toset(["a", "b"]) }`
	st := stateOfInstances(t, `module.m.t.db["a"]`, `module.m.t.db["b"]`)
	for passed, want := range map[string]string{"t": `module.m.t.db["a"]`, "t.west": "module.m.t.db"} {
		files := sources{"m/main.tf": module, "main.tf": fmt.Sprintf(`
provider "t" { alias = "west" }
module "m" {
  source    = "./m"
  providers = { t = %s }
}`, passed)}
		scope, err := computeByInstance(t, files, closure.Request{State: st, Targets: selectors(`module.m.t.db["a"]`)})
		require.NoError(t, err)
		assert.Equal(t, want, scope.Write().String())
	}
}

func TestValuesOfAnotherConfigurationAreRefused(t *testing.T) {
	config, err := tfconfig.Load(services.fs(), ".", nil)
	require.NoError(t, err)
	_, err = closure.Compute(t.Context(), closure.Request{Config: stackGraph(), Values: config.Values(tfconfig.Inputs{}), Targets: selectors("t.vpc")})
	require.ErrorIs(t, err, diag.Usage)
}

func TestAChangedBlockThatTheComparisonDidNotFindCountsWhole(t *testing.T) {
	files := sources{"main.tf": `resource "t" "db" { count = 2 }`}
	difference, err := tfconfig.Compare(files.fs(), files.fs(), ".", nil)
	require.NoError(t, err)
	request := closure.Request{
		Config: difference.After.Graph(), Values: difference.Values(tfconfig.Inputs{}), State: stateOfInstances(t, "t.db[0]", "t.db[1]"),
		Changed: &closure.Changes{Blocks: []target.Block{target.MustParse("t.db").Block()}},
	}
	compared, err := closure.Compute(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, "t.db", compared.Write().String())

	request.Values = difference.After.Values(tfconfig.Inputs{})
	scope, err := closure.Compute(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, "t.db", scope.Write().String())
}

func ExampleCompute_instances() {
	config, _ := tfconfig.Load(fstest.MapFS{"main.tf": {Data: []byte(`
variable "tenants" { type = set(string) }
resource "aws_db_instance" "db" { for_each = var.tenants }
resource "aws_route53_record" "db" {
  for_each = var.tenants
  records  = [aws_db_instance.db[each.key].address]
}`)}}, ".", nil)

	scope, _ := closure.Compute(context.Background(), closure.Request{
		Config:  config.Graph(),
		Values:  config.Values(tfconfig.Inputs{Vars: map[string]string{"tenants": `["acme", "globex"]`}}),
		Targets: target.NewSet(target.MustParse(`aws_route53_record.db["acme"]`)),
	})
	fmt.Println(scope.Read())
	// Output: aws_db_instance.db["acme"]
}

// Some of these are judged from the summary, and the others by the evaluator.
func TestAReferenceMakesADependentOnlyIfItsValueIsUsed(t *testing.T) {
	const declarations = `
resource "t" "one" {}
resource "t" "other" {}
resource "t" "list" { count = 2 }
resource "t" "map" { for_each = toset(["a", "b"]) }
`
	for body, want := range map[string]string{
		`x = t.one.id`:                       "t.user",
		`x = { name = "a-${t.one.id}" }`:     "t.user",
		`x = join(",", t.list[*].id)`:        "t.user",
		`x = t.map`:                          "t.user",
		`depends_on = [t.list]`:              "t.user",
		`x = t.list[1].id`:                   "t.user",
		`x = t.other.id`:                     "",
		`x = t.list[0].id`:                   "",
		`x = t.map[*].b.id`:                  "t.user",
		`x = t.map[*].a.id`:                  "",
		`x = t.map[*]["a"].id`:               "",
		`x = t.map.*.a.id`:                   "",
		`x = t.map.a.id`:                     "",
		`x = element(t.list[*].id, 0)`:       "",
		`x = (t.list[*].id)[0]`:              "",
		`x = [t.one.id, t.other.id][1]`:      "",
		`x = { a = t.one.id, b = 1 }.b`:      "",
		`x = [{ a = t.one.id, b = 1 }][*].b`: "",
		"dynamic \"d\" {\nfor_each = []\ncontent { x = t.one.id }\n}": "",
		"count = 0\nx = t.one.id":                                     "",
		"count = 2\nx = t.one.id":                                     "t.user",
		"count = 2\nx = [t.other.id, t.one.id][count.index]":          "t.user[1]",
		"for_each = { a = t.one.id, b = t.other.id }\nx = each.value": `t.user["a"]`,
		"for_each = t.map\nx = each.value.id":                         `t.user["b"]`,
	} {
		files := sources{"main.tf": declarations + "resource \"t\" \"user\" {\n" + body + "\n}"}
		scope, err := computeByInstance(t, files, closure.Request{Targets: selectors("t.one", "t.list[1]", `t.map["b"]`)})
		require.NoError(t, err, body)
		stale, _ := scope.Stale()
		assert.Equal(t, want, stale.String(), body)
	}
}

func TestAKeyIsChosenEvenWhereTheBlockNamesNoRepeatedResource(t *testing.T) {
	const declarations = `
resource "t" "one" {}
resource "t" "list" { count = 3 }
resource "t" "between" { x = t.list[2].id }
locals {
  one = t.one.id
  ids = t.list[*].id
}
`
	st := stateOfInstances(t, "t.one", "t.list[0]", "t.list[1]", "t.list[2]", "t.between t.list")
	for expression, want := range map[string]string{
		"t.one.id":               "t.one",
		"local.one":              "t.one",
		"local.ids[count.index]": "t.list[1]",
		"t.between.id":           "t.between, t.list[2]",
	} {
		files := sources{"main.tf": declarations + "resource \"t\" \"user\" {\ncount = 2\nx = " + expression + "\n}"}
		scope, err := computeByInstance(t, files, closure.Request{State: st, Targets: selectors("t.user[1]")})
		require.NoError(t, err, expression)
		assert.Equal(t, want, scope.Read().String(), expression)
	}
}

func TestAddingCountWidensToTheInstanceThatMoves(t *testing.T) {
	files := sources{"main.tf": `
resource "t" "pool" { count = 2 }
module "m" {
  source = "./m"
  count  = 2
}`, "m/main.tf": `resource "t" "pool" { count = 2 }`}
	for _, c := range []struct {
		stored       []string
		target, want string
	}{
		{[]string{"t.pool"}, "t.pool[1]", "t.pool"},
		{[]string{"t.pool[1]", "t.pool"}, "t.pool[1]", "t.pool"},
		{[]string{"t.pool[0]", "t.pool[1]"}, "t.pool[1]", "t.pool[1]"},
		{[]string{"module.m[0].t.pool[0]", "module.m[1].t.pool"}, "module.m[1].t.pool[1]", "module.m.t.pool"},
	} {
		scope, err := computeByInstance(t, files, closure.Request{State: stateOfInstances(t, c.stored...), Targets: selectors(c.target)})
		require.NoError(t, err)
		assert.Equal(t, c.want, scope.Write().String(), c.stored)
	}
}

func TestASplatProvesADependentWhateverTheCount(t *testing.T) {
	files := sources{"main.tf": `
data "t" "zones" {}
resource "t" "list" { count = length(data.t.zones.ids) }
resource "t" "user" { x = t.list[*].id }`}
	st := stateOfInstances(t, "t.list[0]", "t.list[1]", "t.user t.list")
	scope, err := computeByInstance(t, files, closure.Request{State: st, Targets: selectors("t.list[1]"), Options: closure.Options{Destroy: true, NoWiden: true}})
	require.NoError(t, err)
	assert.Equal(t, closure.Dependent, scope.Why(target.MustParse("t.user")).Cause)
}

func TestAProviderGetsItsInstanceOfAResourceThatADestroySpares(t *testing.T) {
	files := sources{"main.tf": `
provider "t" {
  alias = "inner"
  host  = t.list[1].id
}
resource "t" "list" { count = 2 }
resource "t" "keep" { x = t.list[*].id }
resource "t" "user" {
  provider = t.inner
  x        = t.list
}`}
	st := stateOfInstances(t, "t.list[0]", "t.list[1]", "t.keep t.list", "t.user t.list")
	scope, err := computeByInstance(t, files, closure.Request{State: st, Excludes: selectors("t.list[0]", "t.keep"), Options: closure.Options{Destroy: true}})
	require.NoError(t, err)
	assert.Equal(t, "t.user", scope.Write().String())
	assert.Equal(t, "t.list[1]", scope.Read().String())
}

func TestAnEmptyDependsOnInAnOverrideKeepsTheInstancesAwaited(t *testing.T) {
	base := sources{"main.tf": `
resource "t" "list" { count = 2 }
resource "t" "user" { depends_on = [t.list] }`}
	for name, text := range map[string]string{
		"override.tf":      `resource "t" "user" { depends_on = [] }`,
		"override.tf.json": `{"resource": {"t": {"user": {"depends_on": []}}}}`,
	} {
		scope, err := computeByInstance(t, base.with(name, text), closure.Request{Targets: selectors("t.user")})
		require.NoError(t, err, name)
		assert.Equal(t, "t.list", scope.Read().String(), name)
	}
}
