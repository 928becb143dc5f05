package stack_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/stack"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

const includeRoot = `include "root" { path = find_in_parent_folders("root.hcl") }` + "\n"

var units = files{
	"root.hcl": `
locals { env = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals }
remote_state {
  backend = "s3"
  config  = { bucket = "b", key = "${path_relative_to_include()}/state" }
}
generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = <<-EOT
    variable "region" { default = "${local.env.region}" }
    provider "x" { region = var.region }
  EOT
}
inputs = { owner = "platform" }`,
	"prod/env.hcl":    "locals {\nregion = \"west\"\nunused = 1\n}",
	"prod/sizes.yaml": "web: 1\ndb: 1",
	"prod/vpc/terragrunt.hcl": includeRoot + `
terraform { source = "${get_repo_root()}/modules//vpc" }
inputs = { cidr = "10.0.0.0/16", zone = "example.com" }`,
	"prod/app/terragrunt.hcl": includeRoot + `
terraform { source = "../../modules/app" }
locals { sizes = yamldecode(file("../sizes.yaml")) }
dependency "vpc" {
  config_path  = "../vpc"
  mock_outputs = { id = "mock" }
}
inputs = merge({ size = local.sizes.web }, {
  vpc  = dependency.vpc.outputs.id
  zone = "${get_env("PREFIX", "www")}.${dependency.vpc.outputs.zone}"
})`,
	"prod/remote/terragrunt.hcl": includeRoot + `
terraform { source = "git::https://example.com/m.git//x?ref=v1" }
dependency "app" { config_path = "../app" }
inputs = { url = dependency.app.outputs.url }`,
	"prod/later/terragrunt.hcl": `dependencies { paths = ["../vpc"] }`,
	"prod/later/main.tf":        `resource "x_y" "own" { v = var.generated }`,
	"plain/main.tf":             inBucket("plain") + fromBucket("vpc", `"prod/vpc/state"`) + `resource "x_y" "a" { v = data.terraform_remote_state.vpc.outputs.zone }`,
	"modules/vpc/main.tf": `
variable "cidr" {}
variable "zone" {}
resource "x_y" "vpc" { cidr = var.cidr }
resource "z_y" "zone" { name = var.zone }
output "id" { value = x_y.vpc.id }
output "zone" { value = z_y.zone.name }`,
	"modules/app/main.tf": `
variable "vpc" {}
variable "zone" {}
variable "size" {}
variable "owner" {}
resource "z_y" "web" { v = [var.vpc, var.size] }
resource "z_y" "record" { v = var.zone }
resource "z_y" "tag" { v = var.owner }
output "url" { value = z_y.record.url }`,
}

func TestAChangeUnderTerragrunt(t *testing.T) {
	const vpc, app = "prod/vpc/terragrunt.hcl", "prod/app/terragrunt.hcl"
	for _, c := range []struct{ file, old, replacement, want string }{
		{"root.hcl", "", "# A comment.\n", ""},
		{"prod/env.hcl", "unused = 1", "unused = 2", ""},
		{"prod/sizes.yaml", "db: 1", "db: 2", ""},
		{app, `"mock"`, `"other"`, ""},
		{"prod/sizes.yaml", "web: 1", "web: 2", "0 prod/app: z_y.web"},
		{vpc, "/16", "/8", "0 prod/vpc: x_y.vpc; 1 prod/app: z_y.web"},
		{vpc, "example.com", "example.org", "0 prod/vpc: z_y.zone; 1 plain: x_y.a; 1 prod/app: z_y.record; 2 prod/remote: *"},
		{"modules/vpc/main.tf", "cidr = var", "block = var", "0 prod/vpc: x_y.vpc; 1 prod/app: z_y.web"},
		{"root.hcl", "platform", "other", "0 prod/app: z_y.tag; 1 prod/remote: *"},
		{"prod/env.hcl", "west", "east", "0 prod/vpc: x_y.vpc; 1 prod/app: z_y.web; 2 prod/remote: *"},
		{"prod/app/terragrunt.autoinclude.hcl", "", `inputs = { owner = "me" }`, "0 prod/app: z_y.tag"},
		{app, "www", "api", "0 prod/app: z_y.record; 1 prod/remote: *"},
		{app, "outputs.id", "outputs.zone", "0 prod/app: z_y.web"},
		{app, "", "iam_role = \"other\"\n", "0 prod/app: *; 1 prod/remote: *"},
		{app, `"root.hcl"`, `"missing.hcl"`, "0 prod/app: *; 1 prod/remote: *"},
		{"prod/app/extra.tf", "", `resource "z_y" "extra" {}`, "0 prod/app: z_y.extra"},
		{"prod/app/terraform.tfvars", "", `owner = "me"`, "0 prod/app: z_y.tag"},
		{"prod/remote/terragrunt.hcl", "v1", "v2", "0 prod/remote: *"},
		{"prod/remote/policy.json", "", "{}", "0 prod/remote: *"},
		{"prod/later/terragrunt.hcl", "", "inputs = { generated = 1 }\n", "0 prod/later: x_y.own"},
	} {
		impact := affected(t, units, units.edited(t, c.file, c.old, c.replacement), stack.Options{})
		assert.Equal(t, c.want, outline(impact), c)
	}
	assert.Empty(t, load(t, units, stack.Options{}).Diagnostics())

	after := units.edited(t, vpc, "/16", "/8").edited(t, "prod/later/main.tf", "v =", "w =")
	assert.Equal(t, "0 prod/vpc: x_y.vpc; 1 prod/app: z_y.web; 1 prod/later: x_y.own", outline(affected(t, units, after, stack.Options{})))
}

func TestFilesThatAUnitNames(t *testing.T) {
	before := units.with(files{"prod/app/src/main.py": "1", "prod/common.tfvars": `owner = "a"`, "prod/secrets.yaml": "1"}).
		edited(t, "prod/app/terragrunt.hcl", "size = local.sizes.web", `size = ["${get_terragrunt_dir()}/src", sops_decrypt_file("../secrets.yaml")]`).
		edited(t, "prod/app/terragrunt.hcl", `{ source = "../../modules/app" }`, `{
  source = "../../modules/app"
  extra_arguments "vars" {
    commands           = get_terraform_commands_that_need_vars()
    required_var_files = [find_in_parent_folders("common.tfvars")]
  }
}`)
	for name, want := range map[string]string{"prod/app/src/main.py": "z_y.web", "prod/secrets.yaml": "z_y.web", "prod/common.tfvars": "z_y.tag"} {
		assert.Equal(t, "0 prod/app: "+want, outline(affected(t, before, before.with(files{name: `owner = "b"`}), stack.Options{})), name)
	}
}

func TestAMockCountsWhereItIsApplied(t *testing.T) {
	const app = "prod/app/terragrunt.hcl"
	for setting, want := range map[string]string{
		`mock_outputs_merge_strategy_with_state = "no_merge"`: "",
		`mock_outputs_merge_strategy_with_state = "shallow"`:  "0 prod/app: z_y.web",
		`mock_outputs_merge_with_state = true`:                "0 prod/app: z_y.web",
		`skip_outputs = true`:                                 "0 prod/app: z_y.record z_y.web; 1 prod/remote: *",
	} {
		before := units.edited(t, app, "mock_outputs =", setting+"\nmock_outputs =")
		assert.Equal(t, want, outline(affected(t, before, before.edited(t, app, `"mock"`, `"other"`), stack.Options{})), setting)
	}
	before := units.with(files{"modules/vpc/main.tf": `resource "x_y" "without_outputs" {}`})
	assert.Equal(t, "0 prod/app: z_y.web", outline(affected(t, before, before.edited(t, app, `"mock"`, `"other"`), stack.Options{})))
}

func TestASourceMayBeEachOfItsChoices(t *testing.T) {
	const remote = `"git::https://example.com/m.git//a?ref=v${get_env("VERSION")}"`
	for source, want := range map[string]string{
		`get_env("A") == "" ? ` + remote + ` : "../modules//a"`:    "modules/a/main.tf",
		`get_env("A") == "" ? "../modules/a" : "../modules/b"`:     "modules/a/main.tf modules/b/main.tf teams/a.json",
		`"${get_env("MODULES", "../modules")}//b"`:                 "modules/b/main.tf teams/a.json",
		`"git::https://example.com/m.git//modules/a?ref=main"`:     "modules/a/main.tf",
		`"git::..//modules/a"`:                                     "modules/a/main.tf",
		`"git::..//modules/a?ref=ac659cdc022c00bae70dd77c84e8e08"`: "",
	} {
		before := files{
			"app/terragrunt.hcl": "terraform { source = " + source + " }", "teams/a.json": "1",
			"modules/a/main.tf": `resource "x_y" "a" { v = 1 }`, "modules/b/main.tf": `resource "x_y" "b" { v = [1, file("../../teams/a.json")] }`,
		}
		var read []string
		for _, name := range []string{"modules/a/main.tf", "modules/b/main.tf", "teams/a.json"} {
			if len(affected(t, before, before.edited(t, name, "1", "2"), stack.Options{}).Roots) > 0 {
				read = append(read, name)
			}
		}
		assert.Equal(t, want, strings.Join(read, " "), source)
	}
}

func TestAFileThatTheEnvironmentChoosesIsComparedByValue(t *testing.T) {
	before := units.with(files{"dev.tfvars": `owner = "a"`, "prod.tfvars": "owner = \"b\"\nunused = 1"}).without("prod/remote").
		edited(t, "root.hcl", `{ owner = "platform" }`, `jsondecode(read_tfvars_file("${get_repo_root()}/${get_env("STAGE")}.tfvars"))`)
	assert.Equal(t, "0 prod/app: z_y.tag", outline(affected(t, before, before.edited(t, "prod.tfvars", `"b"`, `"c"`), stack.Options{})))
	assert.Empty(t, affected(t, before, before.edited(t, "prod.tfvars", "1", "2"), stack.Options{}).Roots)
}

var stacks = files{
	"modules/vpc/main.tf": units["modules/vpc/main.tf"], "modules/app/main.tf": units["modules/app/main.tf"],
	"catalog/vpc/terragrunt.hcl":        "terraform { source = \"${get_repo_root()}/modules/vpc\" }\ninputs = { cidr = values.cidr, zone = file(\"zone.txt\") }",
	"catalog/vpc/zone.txt":              "example.com",
	"catalog/vpc/terragrunt.values.hcl": `cidr = "default"`,
	"catalog/app/terragrunt.hcl": `
terraform { source = "${get_repo_root()}/modules/app" }
dependency "vpc" { config_path = values.vpc }
inputs = { vpc = dependency.vpc.outputs.id, size = values.size }`,
	"catalog/pair/terragrunt.stack.hcl": `
unit "vpc" {
  source = "${get_repo_root()}/catalog/vpc"
  path   = "vpc"
  values = { cidr = values.cidr }
}
unit "app" {
  source = "${get_repo_root()}/catalog/app"
  path   = "apps/web"
  values = { vpc = "../../vpc", size = 1 }
}`,
	"live/terragrunt.stack.hcl": `
locals { cidr = "10.0.0.0/16" }
stack "eu" {
  source = "../catalog/pair"
  path   = "eu"
  values = { cidr = local.cidr }
}
unit "spare" {
  source = "../catalog/vpc"
  path   = "spare"
  no_dot_terragrunt_stack = true
}`,
}

func TestAChangeToAStack(t *testing.T) {
	const live, eu = "live/terragrunt.stack.hcl", "live/.terragrunt-stack/eu/.terragrunt-stack/"
	const injecting = `
unit "late" {
  source = "../catalog/vpc"
  path   = "late"
  autoinclude {
    dependency "spare" { config_path = unit.spare.path }
    dependency "eu" { config_path = stack.eu.path }
    inputs = { cidr = "${local.prefix}${dependency.spare.outputs.id}", zone = dependency.eu.outputs.app.url }
  }
}
locals { prefix = "a" }
`
	const remote = "unit \"far\" {\nsource = \"git::https://example.com/c.git//x?ref=v1\"\npath = \"far\"\nvalues = { size = 1 }\n}\n"
	withMore := func(text string) files { return stacks.edited(t, live, "", text).with(files{"live/env.yaml": "1"}) }
	for _, c := range []struct {
		before                       files
		file, old, replacement, want string
	}{
		{stacks, live, "", "# A comment.\n", ""},
		{stacks, live, "/16", "/8", "0 " + eu + "vpc: x_y.vpc; 1 " + eu + "apps/web: z_y.web"},
		{stacks, "catalog/pair/terragrunt.stack.hcl", "size = 1", "size = 2", "0 " + eu + "apps/web: z_y.web"},
		{stacks, "catalog/vpc/zone.txt", "com", "org", "0 " + eu + "vpc: z_y.zone; 0 live/spare: z_y.zone"},
		{stacks, "catalog/vpc/terragrunt.values.hcl", "default", "other", "0 live/spare: x_y.vpc"},
		{stacks, live, `path   = "spare"`, `path = get_env("A")`, "0 live: *; 0 live/spare: *"},
		{withMore(injecting), live, `"a"`, `"b"`, "0 live/.terragrunt-stack/late: x_y.vpc"},
		{withMore(injecting), "catalog/vpc/terragrunt.values.hcl", "default", "other", "0 live/spare: x_y.vpc; 1 live/.terragrunt-stack/late: x_y.vpc"},
		{withMore(injecting), "modules/app/main.tf", "record.url", "record.id", "0 " + eu + "apps/web:; 1 live/.terragrunt-stack/late: z_y.zone"},
		{withMore(remote), live, "size = 1", "size = 2", "0 live/.terragrunt-stack/far: *"},
		{withMore(remote), "live/env.yaml", "1", "2", "0 live/.terragrunt-stack/far: *"},
		{withMore(remote), live, "", "# A comment.\n", ""},
	} {
		impact := affected(t, c.before, c.before.edited(t, c.file, c.old, c.replacement), stack.Options{})
		assert.Equal(t, c.want, outline(impact), "%s: %s", c.file, c.replacement)
		assert.Empty(t, withCode(impact.Diagnostics, diag.NotARoot))
	}
}

func TestADependencyFromTheEnvironmentIsUnresolved(t *testing.T) {
	f := units.with(files{"dev/vpc/terragrunt.hcl": `terraform { source = "../../modules/vpc" }`}).
		edited(t, "prod/app/terragrunt.hcl", `"../vpc"`, `"../../${get_env("ENV", "prod")}/vpc"`)
	s := load(t, f, stack.Options{})
	assert.Equal(t, "dev/vpc? prod/vpc?", sourcesOf(s, "prod/app"))
	assert.Len(t, withCode(s.Diagnostics(), diag.UnresolvedLink), 1)
}

func TestAUnitInJSONSyntax(t *testing.T) {
	before := units.with(files{"prod/json/terragrunt.hcl.json": `{
		"terraform": {"source": "../../modules/app"},
		"dependency": {"vpc": {"config_path": "../vpc"}},
		"inputs": {"owner": "${dependency.vpc.outputs.id}"}}`}).without("prod/app").without("prod/remote")
	impact := affected(t, before, before.edited(t, "prod/vpc/terragrunt.hcl", "/16", "/8"), stack.Options{})
	assert.Equal(t, "0 prod/vpc: x_y.vpc; 1 prod/json: z_y.tag", outline(impact))
}

// dependencyForms has a unit for each way to name another.
func dependencyForms() files {
	on := func(path string) string { return `dependency "d" { config_path = ` + path + " }\n" }
	include := func(name, more string) string {
		return "include \"" + name + "\" {\npath = \"../../shared/" + name + ".hcl\"\n" + more + "\n}\n"
	}
	f := files{
		"shared/dependency.hcl": on(`"../a"`),
		"shared/ordering.hcl":   `dependencies { paths = ["../a"] }`,
		"shared/parent.hcl":     on(`"${get_parent_terragrunt_dir()}/../live/b"`),
		"shared/from.hcl":       on(`"${path_relative_from_include()}/../live/b"`),
		"shared/to.hcl":         on(`"${get_repo_root()}/shared/${dirname(path_relative_to_include())}/b"`),
		"shared/reads.hcl":      on(`"../${trimspace(file("name.txt"))}"`),
		"shared/names.hcl":      "locals {\nname = \"b\"\nhere = get_terragrunt_dir()\noriginal = get_original_terragrunt_dir()\n}",
		"shared/name.txt":       "a\n", "live/file-in-include/name.txt": "b\n",
		"shared/names.tfvars": `name = "c"`,
		"live/names.yaml":     "name: c",
	}
	const names = `locals { names = read_terragrunt_config("../../shared/names.hcl").locals }` + "\n"
	for dir, text := range map[string]string{
		"a": "", "b": "", "c": "",
		"relative":        on(`"../a/"`),
		"ordering":        `dependencies { paths = [for name in ["a", "b"] : "../${name}"] }`,
		"disabled":        "dependency \"d\" {\nconfig_path = \"../a\"\nenabled = false\n}",
		"skips-outputs":   "dependency \"d\" {\nconfig_path = \"../a\"\nskip_outputs = true\n}",
		"own-dir":         on(`"${get_terragrunt_dir()}/../b"`),
		"repo-root":       on(`"${get_repo_root()}/live/b"`),
		"to-repo-root":    on(`"${get_path_to_repo_root()}/${dirname(get_path_from_repo_root())}/c"`),
		"in-parents":      on(`find_in_parent_folders("c")`),
		"fallback":        on(`find_in_parent_folders("no-such-name", "../a")`),
		"yaml":            on(`"../${yamldecode(file(find_in_parent_folders("names.yaml"))).name}"`),
		"tfvars":          on(`"../${jsondecode(read_tfvars_file("../../shared/names.tfvars")).name}"`),
		"read":            names + on(`"${local.names.here}/../live/${local.names.name}"`),
		"read-original":   names + on(`"${local.names.original}/../a"`),
		"read-default":    on(`read_terragrunt_config("missing.hcl", { inputs = { path = "../c" } }).inputs.path`),
		"included":        include("dependency", ""),
		"overridden":      include("dependency", "") + on(`"../b"`),
		"deep":            include("dependency", `merge_strategy = "deep"`) + `dependency "d" { mock_outputs = {} }`,
		"deep-overridden": include("dependency", `merge_strategy = "deep"`) + on(`"../b"`),
		"not-merged":      include("dependency", `merge_strategy = "no_merge"`),
		"both-orderings":  include("ordering", "") + `dependencies { paths = ["../b"] }`,
		"two-includes":    include("ordering", "") + include("parent", ""),
		"from-include":    include("from", ""),
		"to-include":      include("to", ""),
		"file-in-include": include("reads", ""),
		"exposed":         include("names", "expose = true") + on(`"../${include.names.locals.name}"`),
	} {
		f["live/"+dir+"/terragrunt.hcl"] = text + "\n"
		f["live/"+dir+"/main.tf"] = ""
	}
	f = f.with(stacks)
	f["live/terragrunt.stack.hcl"] += `
unit "injected" {
  source = "../catalog/vpc"
  path   = "injected"
  autoinclude {
    dependency "spare" { config_path = unit.spare.path }
  }
}`
	return f
}

func TestLinksAreThoseOfTheRealTerragrunt(t *testing.T) {
	terragrunt := enginetest.Need(t, "terragrunt")
	t.Setenv("TG_EXPERIMENT", "stack-dependencies") // for autoinclude, before 1.1
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	w := &enginetest.Workspace{T: t, Dir: top}
	w.Write(enginetest.Files(dependencyForms()))
	require.NoError(t, exec.Command(enginetest.Need(t, "git"), "init", "--quiet", top).Run())

	s, err := stack.Load(t.Context(), os.DirFS(top), stack.Options{})
	require.NoError(t, err)
	assert.Empty(t, s.Diagnostics())

	generate := exec.Command(terragrunt, "stack", "generate", "--non-interactive")
	generate.Dir = filepath.Join(top, "live")
	printed, err := generate.CombinedOutput()
	require.NoError(t, err, "%s", printed)
	require.NoError(t, os.RemoveAll(filepath.Join(top, "catalog")))

	var stderr strings.Builder
	find := exec.Command(terragrunt, "find", "--json", "--dependencies", "--non-interactive", "--filter", "type=unit")
	find.Dir, find.Stderr = top, &stderr
	out, err := find.Output()
	require.NoError(t, err, stderr.String())
	var found []struct {
		Path         string
		Dependencies []string
	}
	require.NoError(t, json.Unmarshal(out, &found))

	var dirs []string
	for _, unit := range found {
		dirs = append(dirs, unit.Path)
		slices.Sort(unit.Dependencies)
		assert.Equal(t, strings.Join(slices.Compact(unit.Dependencies), " "), sourcesOf(s, unit.Path), unit.Path)
	}
	assert.ElementsMatch(t, dirs, dirsOf(s))
}
